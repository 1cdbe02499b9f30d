import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models

import config.core.ids
import notifications.models.notice
import notifications.models.webhook


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("alt"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("key", config.core.ids.KeyField(db_collation="C", max_length=600, unique=True)),
                ("subject", models.TextField()),
                ("body", models.TextField(blank=True)),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ShortLink",
            fields=[
                (
                    "digest",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                (
                    "recipient_id",
                    config.core.ids.KeyField(db_collation="C", db_index=True, max_length=255),
                ),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Stall",
            fields=[
                (
                    "target",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("resume_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="WebhookEndpoint",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("whe"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("url", models.CharField(max_length=2000)),
                ("description", models.CharField(blank=True, max_length=255)),
                (
                    "event_types",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                (
                    "secret",
                    models.CharField(
                        default=notifications.models.webhook.new_secret,
                        editable=False,
                        max_length=100,
                    ),
                ),
                ("previous_secret", models.CharField(blank=True, editable=False, max_length=100)),
                (
                    "previous_secret_expires_at",
                    models.DateTimeField(blank=True, editable=False, null=True),
                ),
                ("created_at", models.DateTimeField(editable=False)),
            ],
        ),
        migrations.CreateModel(
            name="WrongCode",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "client",
                    config.core.ids.KeyField(db_collation="C", db_index=True, max_length=255),
                ),
                ("created_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="EventRecord",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("evt"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("type", models.CharField(max_length=100)),
                (
                    "customer_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("data", models.JSONField(default=dict)),
                ("key", config.core.ids.KeyField(blank=True, db_collation="C", max_length=600)),
                ("created_at", models.DateTimeField()),
                ("sequence", models.BigIntegerField(blank=True, null=True)),
            ],
            options={
                "verbose_name": "event",
                "indexes": [
                    models.Index(
                        condition=models.Q(("sequence", None)),
                        fields=["id"],
                        name="event_unnumbered",
                    ),
                    models.Index(
                        condition=models.Q(("sequence__isnull", False)),
                        fields=["customer_id", "sequence"],
                        name="event_customer",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("key", ""), _negated=True),
                        fields=("key",),
                        name="event_key",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("sequence__isnull", False)),
                        fields=("sequence",),
                        name="event_sequence",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Recipient",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=255)),
                ("email", models.EmailField(blank=True, db_index=True, max_length=254)),
                ("phone", models.CharField(blank=True, db_index=True, max_length=32)),
                (
                    "locale",
                    models.CharField(
                        choices=[("zh-hans", "简体中文"), ("en", "English")],
                        default="zh-hans",
                        max_length=10,
                    ),
                ),
                ("email_consent", models.BooleanField(default=True)),
                ("sms_consent", models.BooleanField(default=True)),
                (
                    "billing_contacts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.EmailField(max_length=254),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                ("erased_at", models.DateTimeField(blank=True, editable=False, null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        django.db.models.functions.text.Upper("email"),
                        name="recipient_email_any_case",
                    ),
                    models.Index(
                        django.db.models.functions.text.Right(
                            models.Func(
                                "phone",
                                template="regexp_replace(%(expressions)s, '[^0-9]', '', 'g')",
                            ),
                            11,
                        ),
                        name="recipient_phone_tail",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="NoticeRecord",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("ntc"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("kind", models.CharField(max_length=50)),
                ("key", config.core.ids.KeyField(db_collation="C", max_length=600, unique=True)),
                ("topic", config.core.ids.KeyField(blank=True, db_collation="C", max_length=600)),
                (
                    "subject_id",
                    config.core.ids.KeyField(
                        blank=True, db_collation="C", db_index=True, max_length=255
                    ),
                ),
                ("values", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField()),
                ("due_at", models.DateTimeField(blank=True, null=True)),
                ("posted_at", models.DateTimeField(blank=True, null=True)),
                ("title", models.TextField(blank=True)),
                ("body", models.TextField(blank=True)),
                ("withdrawn_at", models.DateTimeField(blank=True, null=True)),
                (
                    "recipient",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="notices",
                        to="notifications.recipient",
                    ),
                ),
            ],
            options={
                "verbose_name": "notice",
            },
        ),
        migrations.CreateModel(
            name="WebhookDelivery",
            fields=[
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("skipped", "Skipped"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("attempt_count", models.PositiveSmallIntegerField(default=0)),
                ("next_attempt_at", models.DateTimeField(blank=True, null=True)),
                ("detail", models.CharField(blank=True, max_length=300)),
                ("created_at", models.DateTimeField()),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("whd"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="notifications.eventrecord",
                    ),
                ),
                (
                    "endpoint",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="notifications.webhookendpoint",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "webhook deliveries",
            },
        ),
        migrations.CreateModel(
            name="WebhookAttempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("status_code", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("error", models.CharField(blank=True, max_length=300)),
                ("duration_ms", models.PositiveIntegerField()),
                (
                    "delivery",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="notifications.webhookdelivery",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Wording",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=notifications.models.notice.kind_choices, max_length=50
                    ),
                ),
                (
                    "locale",
                    models.CharField(
                        choices=[("zh-hans", "简体中文"), ("en", "English")], max_length=10
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=200)),
                ("body", models.TextField(blank=True, max_length=5000)),
                ("sms_template_code", models.CharField(blank=True, max_length=50)),
                ("sms_text", models.TextField(blank=True, max_length=500)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("kind", "locale"), name="one_wording")
                ],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("skipped", "Skipped"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("attempt_count", models.PositiveSmallIntegerField(default=0)),
                ("next_attempt_at", models.DateTimeField(blank=True, null=True)),
                ("detail", models.CharField(blank=True, max_length=300)),
                ("created_at", models.DateTimeField()),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("dlv"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "transport",
                    models.CharField(choices=[("email", "Email"), ("sms", "SMS")], max_length=10),
                ),
                ("address", models.CharField(blank=True, max_length=254)),
                ("is_copy", models.BooleanField(default=False)),
                ("unconfirmed_since", models.DateTimeField(blank=True, null=True)),
                (
                    "alert",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="notifications.alert",
                    ),
                ),
                (
                    "notice",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="notifications.noticerecord",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "indexes": [
                    models.Index(
                        condition=models.Q(("next_attempt_at__isnull", False)),
                        fields=["transport", "next_attempt_at"],
                        name="delivery_due",
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="noticerecord",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="notice_due"
            ),
        ),
        migrations.AddIndex(
            model_name="noticerecord",
            index=models.Index(
                condition=models.Q(("withdrawn_at", None), models.Q(("topic", ""), _negated=True)),
                fields=["topic"],
                name="notice_topic",
            ),
        ),
        migrations.AddIndex(
            model_name="webhookdelivery",
            index=models.Index(
                condition=models.Q(("next_attempt_at__isnull", False)),
                fields=["endpoint", "next_attempt_at", "id"],
                name="webhook_due",
            ),
        ),
        migrations.AddIndex(
            model_name="webhookdelivery",
            index=models.Index(
                condition=models.Q(("status", "failed")), fields=["id"], name="webhook_failed"
            ),
        ),
    ]
