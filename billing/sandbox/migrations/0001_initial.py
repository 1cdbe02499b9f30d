import django.db.models.deletion
from django.db import migrations, models

import config.core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Agreement",
            fields=[
                (
                    "agreement_no",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                (
                    "external_no",
                    config.core.ids.KeyField(
                        blank=True, db_collation="C", db_index=True, max_length=255
                    ),
                ),
                (
                    "customer",
                    config.core.ids.KeyField(
                        blank=True, db_collation="C", db_index=True, max_length=255
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("TEMP", "Temp"), ("NORMAL", "Normal"), ("UNSIGN", "Unsigned")],
                        default="NORMAL",
                        max_length=10,
                    ),
                ),
                ("product_code", models.TextField(default="CYCLE_PAY_AUTH_P")),
                ("scene", models.TextField(default="INDUSTRY|DIGITAL_MEDIA")),
                ("period_type", models.CharField(blank=True, max_length=5)),
                ("period", models.PositiveIntegerField(default=1)),
                ("due_date", models.DateField(null=True)),
                ("ceiling", models.BigIntegerField()),
                ("monthly_limit", models.BigIntegerField(null=True)),
                ("amount_left", models.BigIntegerField(null=True)),
                ("payments_left", models.IntegerField(null=True)),
                ("signed_at", models.DateTimeField()),
                ("valid_until", models.DateTimeField(null=True)),
                ("last_charged_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Delegation",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                (
                    "external_id",
                    config.core.ids.KeyField(db_collation="C", max_length=255, unique=True),
                ),
                ("agreement_no", config.core.ids.KeyField(db_collation="C", max_length=255)),
                (
                    "external_agreement_no",
                    config.core.ids.KeyField(db_collation="C", max_length=255),
                ),
                (
                    "customer",
                    config.core.ids.KeyField(
                        blank=True, db_collation="C", db_index=True, max_length=255
                    ),
                ),
                ("description", models.TextField()),
                ("budget", models.BigIntegerField()),
                ("times_limit", models.IntegerField(null=True)),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                ("cancelled", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("kind", models.CharField(max_length=10)),
                ("content", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Fault",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("flt"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "customer",
                    config.core.ids.KeyField(
                        blank=True, db_collation="C", db_index=True, max_length=255
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("decline", "Decline"),
                            ("unreachable", "Unreachable"),
                            ("lose_request", "Lose Request"),
                            ("pending", "Pending"),
                            ("stall", "Stall"),
                            ("deliver_late", "Deliver Late"),
                            ("lose_reply", "Lose Reply"),
                            ("server_error", "Server Error"),
                            ("system_error", "System Error"),
                            ("garbled", "Garbled"),
                            ("bad_signature", "Bad Signature"),
                            ("unsigned", "Unsigned"),
                            ("drop_notification", "Drop Notification"),
                            ("delay_notification", "Delay Notification"),
                            ("repeat_notification", "Repeat Notification"),
                            ("reorder_notification", "Reorder Notification"),
                        ],
                        max_length=30,
                    ),
                ),
                ("method", models.CharField(blank=True, max_length=100)),
                ("code", models.CharField(default="ACQ.BUYER_BALANCE_NOT_ENOUGH", max_length=100)),
                ("delay_seconds", models.PositiveIntegerField(default=60)),
                ("times", models.PositiveIntegerField(blank=True, default=1, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="LateCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("params", models.JSONField()),
                ("due_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Permission",
            fields=[
                (
                    "token",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("agreement_no", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("amount", models.BigIntegerField()),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Switches",
            fields=[
                ("id", models.BooleanField(default=True, primary_key=True, serialize=False)),
                ("changed", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("notify_id", config.core.ids.KeyField(db_collation="C", max_length=255)),
                (
                    "customer",
                    config.core.ids.KeyField(
                        blank=True, db_collation="C", db_index=True, max_length=255
                    ),
                ),
                ("topic", models.TextField()),
                ("url", models.TextField()),
                ("content", models.JSONField()),
                ("due_at", models.DateTimeField(null=True)),
                ("held", models.BooleanField(default=False)),
                ("deliveries", models.PositiveSmallIntegerField(default=0)),
                ("acknowledged", models.BooleanField(default=False)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["due_at", "id"],
                        name="sandbox_message_due",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Subscription",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                (
                    "payer_id",
                    config.core.ids.KeyField(db_collation="C", db_index=True, max_length=255),
                ),
                (
                    "customer",
                    config.core.ids.KeyField(
                        blank=True, db_collation="C", db_index=True, max_length=255
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("INCOMPLETE", "Incomplete"),
                            ("INCOMPLETE_EXPIRED", "Incomplete Expired"),
                            ("TRIALING", "Trialing"),
                            ("ACTIVE", "Active"),
                            ("PAST_DUE", "Past Due"),
                            ("CANCELED", "Canceled"),
                        ],
                        default="INCOMPLETE",
                        max_length=20,
                    ),
                ),
                ("title", models.TextField()),
                ("metadata", models.TextField(blank=True)),
                ("trial_days", models.PositiveSmallIntegerField(default=0)),
                ("grace_days", models.PositiveSmallIntegerField(default=0)),
                ("cancel_at_period_end", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField()),
                ("started_at", models.DateTimeField(null=True)),
                ("period_start", models.DateTimeField(null=True)),
                ("period_end", models.DateTimeField(null=True)),
                ("grace_end", models.DateTimeField(null=True)),
                ("canceled_at", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "pending_price",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="sandbox.entry",
                    ),
                ),
                (
                    "price",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="sandbox.entry",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trade",
            fields=[
                (
                    "order_no",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                (
                    "trade_no",
                    config.core.ids.KeyField(db_collation="C", max_length=255, unique=True),
                ),
                (
                    "customer",
                    config.core.ids.KeyField(
                        blank=True, db_collation="C", db_index=True, max_length=255
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("WAIT_BUYER_PAY", "Waiting"),
                            ("TRADE_SUCCESS", "Success"),
                            ("TRADE_FINISHED", "Finished"),
                            ("TRADE_CLOSED", "Closed"),
                        ],
                        default="WAIT_BUYER_PAY",
                        max_length=20,
                    ),
                ),
                ("subject", models.TextField()),
                ("amount", models.BigIntegerField()),
                ("refunded", models.BigIntegerField(default=0)),
                (
                    "agreement_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "reference",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("notify_url", models.TextField(blank=True)),
                ("created_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                ("completes_at", models.DateTimeField(null=True)),
                ("paid_at", models.DateTimeField(db_index=True, null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("completes_at__isnull", False)),
                        fields=["completes_at"],
                        name="sandbox_trade_completes",
                    ),
                    models.Index(
                        condition=models.Q(("reference", ""), _negated=True),
                        fields=["reference"],
                        name="sandbox_trade_ref",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                (
                    "order_no",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("create", "Create"),
                            ("cycle", "Cycle"),
                            ("upgrade", "Upgrade"),
                            ("downgrade", "Downgrade"),
                            ("revert_cancel", "Revert Cancel"),
                        ],
                        max_length=15,
                    ),
                ),
                ("amount", models.BigIntegerField()),
                ("keeps_cycle", models.BooleanField(default=True)),
                ("open_until", models.DateTimeField(null=True)),
                (
                    "price",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="sandbox.entry",
                    ),
                ),
                (
                    "subscription",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="orders",
                        to="sandbox.subscription",
                    ),
                ),
                (
                    "trade",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="order",
                        to="sandbox.trade",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="BatchRefund",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("refund_no", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("amount", models.BigIntegerField()),
                ("scene", models.CharField(max_length=20)),
                ("status", models.CharField(default="INIT", max_length=10)),
                ("created_at", models.DateTimeField()),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "subscription",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="refunds",
                        to="sandbox.subscription",
                    ),
                ),
                (
                    "trade",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batch_refunds",
                        to="sandbox.trade",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Refund",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("refund_no", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("amount", models.BigIntegerField()),
                ("refunded_at", models.DateTimeField(db_index=True)),
                (
                    "trade",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="refunds",
                        to="sandbox.trade",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("trade", "refund_no"), name="sandbox_refund_once"
                    )
                ],
            },
        ),
    ]
