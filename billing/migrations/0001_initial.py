import django.contrib.postgres.constraints
import django.contrib.postgres.fields
import django.contrib.postgres.fields.ranges
import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
import django_fsm
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import billing.models.policy
import config.core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("notifications", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Agreement",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("agr"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "status",
                    django_fsm.FSMField(
                        choices=[
                            ("pending", "Pending"),
                            ("active", "Active"),
                            ("revoked", "Revoked"),
                            ("expired", "Expired"),
                        ],
                        default="pending",
                        max_length=50,
                        protected=True,
                    ),
                ),
                ("channel", models.CharField(max_length=30)),
                (
                    "external_no",
                    config.core.ids.KeyField(db_collation="C", max_length=255, unique=True),
                ),
                (
                    "agreement_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("ceiling", models.PositiveBigIntegerField(blank=True, null=True)),
                ("interval", models.CharField(blank=True, max_length=5)),
                ("interval_count", models.PositiveSmallIntegerField(default=1)),
                ("extras", models.JSONField(blank=True, default=dict)),
                ("next_charge_date", models.DateField(blank=True, null=True)),
                ("planned_date", models.DateField(blank=True, null=True)),
                ("last_charged_at", models.DateTimeField(blank=True, null=True)),
                ("valid_until", models.DateTimeField(blank=True, null=True)),
                (
                    "task",
                    models.CharField(
                        blank=True,
                        choices=[("query", "Query"), ("move", "Move"), ("unsign", "Unsign")],
                        max_length=6,
                    ),
                ),
                ("task_tries", models.PositiveIntegerField(default=0)),
                ("next_action_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
                ("signed_at", models.DateTimeField(blank=True, null=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
            ],
            bases=(django_fsm.FSMModelMixin, models.Model),
        ),
        migrations.CreateModel(
            name="ChannelState",
            fields=[
                ("provider", models.CharField(max_length=30, primary_key=True, serialize=False)),
                ("next_call_at", models.DateTimeField(blank=True, null=True)),
                ("unanswered_run", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="CollectionPolicy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "notice_days",
                    models.PositiveSmallIntegerField(
                        default=5,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(30),
                        ],
                    ),
                ),
                (
                    "lead_days",
                    models.PositiveSmallIntegerField(
                        default=2,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(5),
                        ],
                    ),
                ),
                (
                    "charge_life_minutes",
                    models.PositiveSmallIntegerField(
                        default=15,
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(1440),
                        ],
                    ),
                ),
                (
                    "link_life_minutes",
                    models.PositiveSmallIntegerField(
                        default=10,
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(1440),
                        ],
                    ),
                ),
                (
                    "retry_minutes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.PositiveIntegerField(
                            validators=[
                                django.core.validators.MinValueValidator(1),
                                django.core.validators.MaxValueValidator(10080),
                            ]
                        ),
                        blank=True,
                        default=billing.models.policy.default_retry_minutes,
                        size=None,
                    ),
                ),
                (
                    "query_seconds",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.PositiveIntegerField(
                            validators=[
                                django.core.validators.MinValueValidator(1),
                                django.core.validators.MaxValueValidator(86400),
                            ]
                        ),
                        default=billing.models.policy.default_query_seconds,
                        size=None,
                    ),
                ),
                (
                    "hold_days",
                    models.PositiveSmallIntegerField(
                        default=7,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(30),
                        ],
                    ),
                ),
                (
                    "checkout_hours",
                    models.PositiveSmallIntegerField(
                        default=24,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(720),
                        ],
                    ),
                ),
                (
                    "unanswered_limit",
                    models.PositiveSmallIntegerField(
                        default=20,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "collection policies",
            },
        ),
        migrations.CreateModel(
            name="CreditEntry",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("cre"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("bought", "Bought"),
                            ("spent", "Spent"),
                            ("returned", "Returned"),
                            ("refunded", "Refunded"),
                            ("restored", "Restored"),
                            ("expired", "Expired"),
                        ],
                        max_length=10,
                    ),
                ),
                ("amount", models.BigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("actor", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField()),
            ],
            options={
                "verbose_name_plural": "credit entries",
            },
        ),
        migrations.CreateModel(
            name="CreditLot",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("lot"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("amount", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("remaining", models.PositiveBigIntegerField(default=0)),
                ("refunded", models.PositiveBigIntegerField(default=0)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Customer",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("cohort", models.CharField(blank=True, max_length=50)),
                (
                    "sequence",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("seq"),
                        editable=False,
                        max_length=255,
                        unique=True,
                    ),
                ),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Difference",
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
                        choices=[
                            ("unknown_payment", "Unknown Payment"),
                            ("unmapped_code", "Unmapped Code"),
                            ("risk", "Risk"),
                            ("invalid_request", "Invalid Request"),
                            ("channel_paused", "Channel Paused"),
                            ("bad_notification", "Bad Notification"),
                            ("date_ahead", "Date Ahead"),
                            ("agreement_stuck", "Agreement Stuck"),
                            ("refund_failed", "Refund Failed"),
                            ("refund_stuck", "Refund Stuck"),
                            ("refund_by_hand", "Refund By Hand"),
                            ("work_failing", "Work Failing"),
                            ("paid_not_fulfilled", "Paid Not Fulfilled"),
                            ("appeal", "Appeal"),
                            ("complaint", "Complaint"),
                            ("paid_not_recorded", "Paid Not Recorded"),
                            ("recorded_not_paid", "Recorded Not Paid"),
                            ("amount_mismatch", "Amount Mismatch"),
                            ("duplicate_payment", "Duplicate Payment"),
                            ("unknown_order", "Unknown Order"),
                            ("refund_mismatch", "Refund Mismatch"),
                            ("paid_not_granted", "Paid Not Granted"),
                            ("granted_not_paid", "Granted Not Paid"),
                            ("overdue_attempt", "Overdue Attempt"),
                            ("usage_uncovered", "Usage Uncovered"),
                        ],
                        max_length=30,
                    ),
                ),
                (
                    "subject",
                    config.core.ids.KeyField(db_collation="C", db_index=True, max_length=255),
                ),
                (
                    "order_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "trade_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "refund_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "customer_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("bill_id", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                ("stated_amount", models.PositiveBigIntegerField(blank=True, null=True)),
                ("recorded_amount", models.PositiveBigIntegerField(blank=True, null=True)),
                ("detail", models.CharField(max_length=600)),
                ("repaired", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="ErrorCode",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("provider", models.CharField(max_length=30)),
                ("code", config.core.ids.KeyField(db_collation="C", max_length=255)),
                (
                    "failure_class",
                    models.CharField(
                        choices=[
                            ("unknown", "Unknown"),
                            ("pending", "Pending"),
                            ("transient", "Transient"),
                            ("funds", "Funds"),
                            ("closed", "Closed"),
                            ("authorization", "Authorization"),
                            ("window", "Window"),
                            ("risk", "Risk"),
                            ("invalid", "Invalid"),
                            ("merchant", "Merchant"),
                            ("unmapped", "Unmapped"),
                            ("already_paid", "Already Paid"),
                        ],
                        max_length=15,
                    ),
                ),
                ("retry_limit", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("deadline_hours", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("notifies", models.BooleanField(default=True)),
                ("meaning", models.TextField(blank=True)),
                ("meaning_zh", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="History",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("action", models.CharField(max_length=60)),
                ("record_id", config.core.ids.KeyField(db_collation="C", max_length=255)),
                (
                    "customer_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "subscription_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("bill_id", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                ("source", models.CharField(blank=True, max_length=20)),
                ("target", models.CharField(blank=True, max_length=20)),
                ("actor", models.CharField(max_length=200)),
                ("reason", models.TextField(blank=True)),
                (
                    "request_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "message_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
            ],
            options={
                "verbose_name_plural": "history",
            },
        ),
        migrations.CreateModel(
            name="Subscription",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("sub"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "status",
                    django_fsm.FSMField(
                        choices=[
                            ("pending", "Pending"),
                            ("trialing", "Trialing"),
                            ("active", "Active"),
                            ("past_due", "Past Due"),
                            ("suspended", "Suspended"),
                            ("canceled", "Canceled"),
                        ],
                        default="pending",
                        max_length=50,
                        protected=True,
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("checkout", "Checkout"),
                            ("adopted", "Adopted"),
                            ("imported", "Imported"),
                        ],
                        default="checkout",
                        max_length=10,
                    ),
                ),
                ("group", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("channel", models.CharField(max_length=30)),
                ("currency", models.CharField(max_length=3)),
                ("amount", models.PositiveBigIntegerField()),
                ("renewal_amount", models.PositiveBigIntegerField()),
                ("own_price", models.JSONField(blank=True, default=dict)),
                ("intro_amount", models.PositiveBigIntegerField(blank=True, null=True)),
                ("anchor", models.DateTimeField()),
                ("current_period_start", models.DateTimeField()),
                ("current_period_end", models.DateTimeField()),
                ("paid_through", models.DateTimeField(blank=True, null=True)),
                ("trial_ends_at", models.DateTimeField(blank=True, null=True)),
                ("cancel_at_period_end", models.BooleanField(default=False)),
                ("canceled_at", models.DateTimeField(blank=True, null=True)),
                ("ends_at", models.DateTimeField(blank=True, null=True)),
                ("tier", models.CharField(default="none", max_length=10)),
                ("suspends_at", models.DateTimeField(blank=True, null=True)),
                ("grace_until", models.DateTimeField(blank=True, null=True)),
                (
                    "hold",
                    models.CharField(
                        blank=True,
                        choices=[("import", "Import"), ("date_ahead", "Date Ahead")],
                        max_length=10,
                    ),
                ),
                ("link_only_from", models.DateTimeField(blank=True, null=True)),
                ("billable_since", models.DateTimeField(blank=True, null=True)),
                ("notified_at", models.DateTimeField(blank=True, null=True)),
                ("client", models.CharField(default="web", max_length=3)),
                ("return_url", models.URLField(blank=True, max_length=2000)),
                ("renew_at", models.DateTimeField(blank=True, null=True)),
                ("next_action_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
            ],
            bases=(django_fsm.FSMModelMixin, models.Model),
        ),
        migrations.CreateModel(
            name="ManagedPrice",
            fields=[
                (
                    "price_no",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("product_no", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("amount", models.PositiveBigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Mandate",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("man"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("serves", models.BooleanField(default=False)),
                (
                    "channel_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("status", models.CharField(blank=True, max_length=30)),
                ("period_end", models.DateTimeField(blank=True, null=True)),
                ("grace_ends_at", models.DateTimeField(blank=True, null=True)),
                ("cancel_at_period_end", models.BooleanField(default=False)),
                ("item_no", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                (
                    "renewal_price_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("link_purpose", models.CharField(blank=True, max_length=100)),
                ("links", models.JSONField(blank=True, default=dict)),
                ("link_offered_at", models.DateTimeField(blank=True, null=True)),
                ("link_expires_at", models.DateTimeField(blank=True, null=True)),
                ("listed_until", models.DateTimeField()),
                ("version", models.PositiveIntegerField(default=0)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("agreed_at", models.DateTimeField()),
                ("next_action_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="MeteredPeriod",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("met"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("meter", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                ("spending_cap", models.PositiveBigIntegerField(blank=True, null=True)),
                ("is_void", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="MonthlyClose",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("close"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("month", models.DateField(db_index=True)),
                ("actor", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField()),
                ("figures", models.JSONField()),
                ("days_not_reconciled", models.JSONField(blank=True, default=list)),
                ("open_differences", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Pack",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("pack"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("code", config.core.ids.KeyField(db_collation="C", max_length=255, unique=True)),
                ("name", models.CharField(max_length=100)),
                ("amount", models.PositiveBigIntegerField()),
                ("currency", models.CharField(default="CNY", max_length=3)),
                ("allowances", models.JSONField()),
                ("valid_days", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("on_sale", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="PaidRequest",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("preq"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "status",
                    django_fsm.FSMField(
                        choices=[
                            ("challenged", "Challenged"),
                            ("expired", "Expired"),
                            ("paid", "Paid"),
                            ("redeemed", "Redeemed"),
                            ("fulfilled", "Fulfilled"),
                            ("confirmed", "Confirmed"),
                            ("refunded", "Refunded"),
                        ],
                        default="challenged",
                        max_length=50,
                        protected=True,
                    ),
                ),
                ("channel", models.CharField(max_length=30)),
                (
                    "order_no",
                    config.core.ids.KeyField(db_collation="C", max_length=255, unique=True),
                ),
                ("resource", models.CharField(max_length=255)),
                ("description", models.CharField(max_length=200)),
                ("amount", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("expires_at", models.DateTimeField()),
                (
                    "trade_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("fulfilled_at", models.DateTimeField(blank=True, null=True)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("next_action_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
            ],
            bases=(django_fsm.FSMModelMixin, models.Model),
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("pause"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("all", "All"),
                            ("channel", "Channel"),
                            ("plan", "Plan"),
                            ("subscription", "Subscription"),
                        ],
                        max_length=12,
                    ),
                ),
                ("target", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("staff", "Staff"),
                            ("merchant", "Merchant"),
                            ("unanswered", "Unanswered"),
                            ("double_payment", "Double Payment"),
                            ("restore", "Restore"),
                        ],
                        default="staff",
                        max_length=15,
                    ),
                ),
                ("reason", models.TextField()),
                ("actor", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(db_index=True)),
                ("probe_at", models.DateTimeField(blank=True, null=True)),
                ("lifted_at", models.DateTimeField(blank=True, null=True)),
                ("lifted_by", models.CharField(blank=True, max_length=200)),
            ],
        ),
        migrations.CreateModel(
            name="Plan",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("plan"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("code", config.core.ids.KeyField(db_collation="C", max_length=255, unique=True)),
                ("name", models.CharField(max_length=100)),
                ("amount", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                (
                    "interval",
                    models.CharField(
                        choices=[("day", "Day"), ("month", "Month"), ("year", "Year")], max_length=5
                    ),
                ),
                ("interval_count", models.PositiveSmallIntegerField(default=1)),
                ("allowances", models.JSONField(blank=True, default=dict)),
                ("refill", models.CharField(blank=True, max_length=5)),
                (
                    "resources",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=255),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                ("channel", models.CharField(default="alipay", max_length=30)),
                (
                    "group",
                    config.core.ids.KeyField(db_collation="C", default="default", max_length=255),
                ),
                ("trial_days", models.PositiveSmallIntegerField(default=0)),
                ("intro_amount", models.PositiveBigIntegerField(blank=True, null=True)),
                ("on_sale", models.BooleanField(default=True)),
                ("in_portal", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Purchase",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("pur"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "status",
                    django_fsm.FSMField(
                        choices=[
                            ("reserved", "Reserved"),
                            ("needs_approval", "Needs Approval"),
                            ("awaiting_payment", "Awaiting Payment"),
                            ("paid", "Paid"),
                            ("started", "Started"),
                            ("completed", "Completed"),
                            ("refunding", "Refunding"),
                            ("refunded", "Refunded"),
                            ("declined", "Declined"),
                            ("expired", "Expired"),
                            ("canceled", "Canceled"),
                        ],
                        default="reserved",
                        max_length=50,
                        protected=True,
                    ),
                ),
                ("key", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                ("merchant", models.CharField(max_length=100)),
                ("purpose", models.CharField(max_length=100)),
                ("currency", models.CharField(max_length=3)),
                ("estimate", models.PositiveBigIntegerField()),
                ("amount", models.PositiveBigIntegerField()),
                ("approved_amount", models.PositiveBigIntegerField(default=0)),
                ("price_is_final", models.BooleanField(default=True)),
                ("day", models.DateField()),
                ("daily_limit", models.PositiveBigIntegerField()),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
                ("started_at", models.DateTimeField(blank=True, null=True)),
            ],
            bases=(django_fsm.FSMModelMixin, models.Model),
        ),
        migrations.CreateModel(
            name="Recheck",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="ReconciliationRun",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("run"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("day", models.DateField(db_index=True)),
                (
                    "source",
                    models.CharField(
                        choices=[("download", "Download"), ("file", "File"), ("empty", "Empty")],
                        max_length=10,
                    ),
                ),
                ("actor", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField()),
                ("payment_count", models.PositiveIntegerField(default=0)),
                ("gross", models.PositiveBigIntegerField(default=0)),
                ("refund_count", models.PositiveIntegerField(default=0)),
                ("refunds", models.PositiveBigIntegerField(default=0)),
                ("fees", models.BigIntegerField(default=0)),
                ("foreign_count", models.PositiveIntegerField(default=0)),
                ("matched", models.PositiveIntegerField(default=0)),
                ("repaired", models.PositiveIntegerField(default=0)),
                ("unresolved", models.PositiveIntegerField(default=0)),
                ("repeated_notifications", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Refund",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("ref"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "refund_no",
                    config.core.ids.KeyField(db_collation="C", max_length=255, unique=True),
                ),
                (
                    "status",
                    django_fsm.FSMField(
                        choices=[
                            ("requested", "Requested"),
                            ("processing", "Processing"),
                            ("unknown", "Unknown"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                        ],
                        default="requested",
                        max_length=50,
                        protected=True,
                    ),
                ),
                ("amount", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("requested", "Requested"),
                            ("surplus", "Surplus"),
                            ("cancellation", "Cancellation"),
                            ("plan_change", "Plan Change"),
                            ("channel", "Channel"),
                        ],
                        default="requested",
                        max_length=15,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("actor", models.CharField(max_length=200)),
                (
                    "channel_refund_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("sends", models.PositiveIntegerField(default=0)),
                ("send_next", models.BooleanField(default=True)),
                ("error_code", models.CharField(blank=True, max_length=255)),
                ("next_action_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
                ("refunded_at", models.DateTimeField(blank=True, null=True)),
            ],
            bases=(django_fsm.FSMModelMixin, models.Model),
        ),
        migrations.CreateModel(
            name="RefundApproval",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("apr"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("refund", "Refund"),
                            ("refund_and_cancel", "Refund And Cancel"),
                            ("cancel", "Cancel"),
                            ("cancel_now", "Cancel Now"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("amount", models.PositiveBigIntegerField()),
                ("reason", models.TextField()),
                ("asked_by", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField()),
                ("decided_by", models.CharField(blank=True, max_length=200)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField(db_index=True)),
                ("is_refund", models.BooleanField()),
                (
                    "refund_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("amount", models.PositiveBigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="SpendingCap",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("cap"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("meter", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("amount", models.PositiveBigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="StatementDay",
            fields=[
                ("day", models.DateField(primary_key=True, serialize=False)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                ("next_action_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="TaxInvoice",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("tax"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "status",
                    django_fsm.FSMField(
                        choices=[
                            ("requested", "Requested"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                            ("issued", "Issued"),
                            ("reversal_requested", "Reversal Requested"),
                            ("reversed", "Reversed"),
                        ],
                        default="requested",
                        max_length=50,
                        protected=True,
                    ),
                ),
                ("title", models.CharField(max_length=100)),
                ("tax_number", models.CharField(blank=True, max_length=20)),
                ("amount", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("rejection", models.CharField(blank=True, max_length=500)),
                ("number", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                ("url", models.URLField(blank=True, max_length=2000)),
                ("amount_to_reverse", models.PositiveBigIntegerField(default=0)),
                ("reversals", models.JSONField(blank=True, default=dict)),
                ("created_at", models.DateTimeField()),
                ("issued_at", models.DateTimeField(blank=True, null=True)),
            ],
            bases=(django_fsm.FSMModelMixin, models.Model),
        ),
        migrations.CreateModel(
            name="TopUp",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("top"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("meter", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                ("threshold", models.PositiveBigIntegerField()),
                ("amount", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("monthly_limit", models.PositiveBigIntegerField()),
                ("next_action_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="UsagePrice",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("price"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("meter", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("tiers", models.JSONField()),
                ("spending_cap", models.PositiveBigIntegerField(blank=True, null=True)),
                ("bill_after_units", models.PositiveBigIntegerField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
                ("retired_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("agent"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "status",
                    django_fsm.FSMField(
                        choices=[("active", "Active"), ("paused", "Paused")],
                        default="active",
                        max_length=50,
                        protected=True,
                    ),
                ),
                ("currency", models.CharField(default="CNY", max_length=3)),
                ("max_amount", models.PositiveBigIntegerField()),
                ("daily_limit", models.PositiveBigIntegerField()),
                ("approval_above", models.PositiveBigIntegerField(blank=True, null=True)),
                (
                    "merchants",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100), blank=True, size=None
                    ),
                ),
                (
                    "purposes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100), blank=True, size=None
                    ),
                ),
                ("burst_limit", models.PositiveIntegerField(default=60)),
                ("failure_limit", models.PositiveIntegerField(default=3)),
                ("failures_in_a_row", models.PositiveIntegerField(default=0)),
                (
                    "pause_cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("requested", "Requested"),
                            ("failures", "Failures"),
                            ("burst", "Burst"),
                        ],
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("resumed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "delegation",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="agent",
                        to="billing.agreement",
                    ),
                ),
            ],
            bases=(django_fsm.FSMModelMixin, models.Model),
        ),
        migrations.CreateModel(
            name="Bill",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("bill"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("number", config.core.ids.KeyField(db_collation="C", max_length=255, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("period", "Period"),
                            ("upgrade", "Upgrade"),
                            ("usage", "Usage"),
                            ("pack", "Pack"),
                            ("credit", "Credit"),
                            ("purchase", "Purchase"),
                            ("request", "Request"),
                        ],
                        default="period",
                        max_length=10,
                    ),
                ),
                (
                    "status",
                    django_fsm.FSMField(
                        choices=[
                            ("init", "Init"),
                            ("processing", "Processing"),
                            ("unknown", "Unknown"),
                            ("retry_wait", "Retry Wait"),
                            ("action_required", "Action Required"),
                            ("failed", "Failed"),
                            ("success", "Success"),
                            ("closed", "Closed"),
                            ("refunding", "Refunding"),
                            ("refunded", "Refunded"),
                        ],
                        default="init",
                        max_length=50,
                        protected=True,
                    ),
                ),
                (
                    "reference",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("description", models.CharField(max_length=200)),
                ("amount", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("period_start", models.DateTimeField(blank=True, null=True)),
                ("period_end", models.DateTimeField(blank=True, null=True)),
                ("allowances", models.JSONField(blank=True, default=dict)),
                ("lines", models.JSONField(blank=True, default=list)),
                ("plan_amount", models.PositiveBigIntegerField(default=0)),
                ("upgraded_from", models.JSONField(blank=True, null=True)),
                ("channel", models.CharField(max_length=30)),
                ("noticed_at", models.DateTimeField(blank=True, null=True)),
                ("due_date", models.DateField(blank=True, null=True)),
                ("charge_until", models.DateTimeField(blank=True, null=True)),
                ("next_retry_at", models.DateTimeField(blank=True, null=True)),
                ("retry_asked_by", models.CharField(blank=True, max_length=200)),
                ("window_missed", models.BooleanField(default=False)),
                ("extras", models.JSONField(blank=True, default=dict)),
                ("prepared", models.JSONField(blank=True, null=True)),
                ("attempt_count", models.PositiveSmallIntegerField(default=0)),
                ("retry_count", models.PositiveSmallIntegerField(default=0)),
                ("failures", models.JSONField(blank=True, default=dict)),
                (
                    "failure_class",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unknown", "Unknown"),
                            ("pending", "Pending"),
                            ("transient", "Transient"),
                            ("funds", "Funds"),
                            ("closed", "Closed"),
                            ("authorization", "Authorization"),
                            ("window", "Window"),
                            ("risk", "Risk"),
                            ("invalid", "Invalid"),
                            ("merchant", "Merchant"),
                            ("unmapped", "Unmapped"),
                            ("already_paid", "Already Paid"),
                        ],
                        max_length=15,
                    ),
                ),
                ("last_error_code", models.CharField(blank=True, max_length=255)),
                (
                    "payment_request_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("paid_at", models.DateTimeField(blank=True, null=True)),
                ("paid_automatically", models.BooleanField(default=False)),
                ("refunded_amount", models.PositiveBigIntegerField(default=0)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                ("released_at", models.DateTimeField(blank=True, null=True)),
                ("follow_up_at", models.DateTimeField(blank=True, null=True)),
                ("notice_owed", models.CharField(blank=True, max_length=30)),
                ("follow_up_tries", models.PositiveIntegerField(default=0)),
                ("fulfilled_at", models.DateTimeField(blank=True, null=True)),
                ("reversed_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(db_index=True)),
                (
                    "agreement",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="bills",
                        to="billing.agreement",
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="replacements",
                        to="billing.bill",
                    ),
                ),
            ],
            bases=(django_fsm.FSMModelMixin, models.Model),
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("att"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("attempt_no", models.PositiveSmallIntegerField()),
                (
                    "status",
                    django_fsm.FSMField(
                        choices=[
                            ("processing", "Processing"),
                            ("unknown", "Unknown"),
                            ("closing", "Closing"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                        ],
                        default="processing",
                        max_length=50,
                        protected=True,
                    ),
                ),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("scheduled", "Scheduled"),
                            ("retry", "Retry"),
                            ("retry_now", "Retry Now"),
                            ("checkout", "Checkout"),
                            ("make_up", "Make Up"),
                            ("channel", "Channel"),
                            ("recovered", "Recovered"),
                            ("offline", "Offline"),
                            ("credit", "Credit"),
                            ("elsewhere", "Elsewhere"),
                        ],
                        max_length=10,
                    ),
                ),
                ("actor", models.CharField(max_length=200)),
                (
                    "request_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("channel", models.CharField(max_length=30)),
                (
                    "order_no",
                    config.core.ids.KeyField(db_collation="C", max_length=255, unique=True),
                ),
                ("amount", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("subject", models.CharField(max_length=200)),
                ("expires_at", models.DateTimeField()),
                (
                    "agreement_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("extras", models.JSONField(blank=True, default=dict)),
                ("client", models.CharField(blank=True, max_length=3)),
                ("bill_status_before", models.CharField(blank=True, max_length=20)),
                ("sends", models.PositiveSmallIntegerField(default=0)),
                ("refused", models.BooleanField(default=False)),
                ("said_paid", models.BooleanField(default=False)),
                (
                    "failure_class",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unknown", "Unknown"),
                            ("pending", "Pending"),
                            ("transient", "Transient"),
                            ("funds", "Funds"),
                            ("closed", "Closed"),
                            ("authorization", "Authorization"),
                            ("window", "Window"),
                            ("risk", "Risk"),
                            ("invalid", "Invalid"),
                            ("merchant", "Merchant"),
                            ("unmapped", "Unmapped"),
                            ("already_paid", "Already Paid"),
                        ],
                        max_length=15,
                    ),
                ),
                ("error_code", models.CharField(blank=True, max_length=255)),
                ("error_message", models.TextField(blank=True)),
                (
                    "proof",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("closed", "Closed"),
                            ("never_sent", "Never Sent"),
                            ("refused", "Refused"),
                            ("expired", "Expired"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "next_step",
                    models.CharField(
                        choices=[("query", "Query"), ("close", "Close"), ("resend", "Resend")],
                        default="query",
                        max_length=6,
                    ),
                ),
                ("next_action_at", models.DateTimeField(blank=True, null=True)),
                (
                    "trade_no",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("paid_at", models.DateTimeField(blank=True, null=True)),
                ("is_surplus", models.BooleanField(default=False)),
                ("refunds_committed", models.PositiveBigIntegerField(default=0)),
                ("refunds_reported", models.PositiveBigIntegerField(default=0)),
                ("created_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "original",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="billing.attempt",
                    ),
                ),
                (
                    "signs",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="billing.agreement",
                    ),
                ),
                (
                    "bill",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attempts",
                        to="billing.bill",
                    ),
                ),
            ],
            bases=(django_fsm.FSMModelMixin, models.Model),
        ),
        migrations.CreateModel(
            name="BulkJob",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("job"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("query", "Query"), ("retry", "Retry")], max_length=5
                    ),
                ),
                (
                    "bill_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                ("total", models.PositiveIntegerField()),
                ("done", models.PositiveIntegerField(default=0)),
                ("skipped", models.PositiveIntegerField(default=0)),
                ("reason", models.TextField()),
                ("actor", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField()),
                ("next_action_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("next_action_at__isnull", False)),
                        fields=["next_action_at"],
                        name="bulk_job_due",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("case"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("unknown_payment", "Unknown Payment"),
                            ("unmapped_code", "Unmapped Code"),
                            ("risk", "Risk"),
                            ("invalid_request", "Invalid Request"),
                            ("channel_paused", "Channel Paused"),
                            ("bad_notification", "Bad Notification"),
                            ("date_ahead", "Date Ahead"),
                            ("agreement_stuck", "Agreement Stuck"),
                            ("refund_failed", "Refund Failed"),
                            ("refund_stuck", "Refund Stuck"),
                            ("refund_by_hand", "Refund By Hand"),
                            ("work_failing", "Work Failing"),
                            ("paid_not_fulfilled", "Paid Not Fulfilled"),
                            ("appeal", "Appeal"),
                            ("complaint", "Complaint"),
                            ("paid_not_recorded", "Paid Not Recorded"),
                            ("recorded_not_paid", "Recorded Not Paid"),
                            ("amount_mismatch", "Amount Mismatch"),
                            ("duplicate_payment", "Duplicate Payment"),
                            ("unknown_order", "Unknown Order"),
                            ("refund_mismatch", "Refund Mismatch"),
                            ("paid_not_granted", "Paid Not Granted"),
                            ("granted_not_paid", "Granted Not Paid"),
                            ("overdue_attempt", "Overdue Attempt"),
                            ("usage_uncovered", "Usage Uncovered"),
                        ],
                        max_length=30,
                    ),
                ),
                ("subject", config.core.ids.KeyField(db_collation="C", max_length=255)),
                (
                    "status",
                    models.CharField(
                        choices=[("open", "Open"), ("closed", "Closed")],
                        default="open",
                        max_length=6,
                    ),
                ),
                ("amount", models.PositiveBigIntegerField(default=0)),
                ("currency", models.CharField(default="CNY", max_length=3)),
                ("facts", models.JSONField(blank=True, default=dict)),
                ("created_at", models.DateTimeField(db_index=True)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                ("closed_by", models.CharField(blank=True, max_length=200)),
                ("resolution", models.TextField(blank=True)),
                (
                    "bill",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="cases",
                        to="billing.bill",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CaseNote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("actor", models.CharField(max_length=200)),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField()),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="notes",
                        to="billing.case",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ChannelMessage",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("msg"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("at", models.DateTimeField()),
                ("channel", models.CharField(max_length=30)),
                ("method", models.CharField(max_length=255)),
                ("is_notification", models.BooleanField(default=False)),
                (
                    "notify_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "record_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "customer_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "subscription_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("bill_id", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                ("request", models.TextField(blank=True)),
                ("body", models.BinaryField(default=b"")),
                ("charset", models.CharField(default="utf-8", max_length=20)),
                ("verified", models.BooleanField(default=False)),
                ("result", models.CharField(blank=True, max_length=20)),
                ("code", models.CharField(blank=True, max_length=255)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["customer_id"], name="message_customer"),
                    models.Index(
                        condition=models.Q(("notify_id", ""), _negated=True),
                        fields=["notify_id"],
                        name="message_notify_id",
                    ),
                    models.Index(
                        condition=models.Q(("is_notification", True)),
                        fields=["at"],
                        name="notification_at",
                    ),
                ],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="channelmessage",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="625e4f1e70db0ffa5aef4cb106ca88e4612e03ce",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_31601",
                    table="billing_channelmessage",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddField(
            model_name="creditentry",
            name="bill",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="credit_entries",
                to="billing.bill",
            ),
        ),
        migrations.AddField(
            model_name="creditlot",
            name="bill",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="credit_lot",
                to="billing.bill",
            ),
        ),
        migrations.AddField(
            model_name="creditentry",
            name="lot",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="entries",
                to="billing.creditlot",
            ),
        ),
        migrations.CreateModel(
            name="ManagedPayer",
            fields=[
                (
                    "customer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="billing.customer",
                    ),
                ),
                ("payer_no", config.core.ids.KeyField(db_collation="C", max_length=255)),
            ],
        ),
        migrations.AddField(
            model_name="customer",
            name="recipient",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="notifications.recipient",
            ),
        ),
        migrations.AddField(
            model_name="creditlot",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="credit_lots",
                to="billing.customer",
            ),
        ),
        migrations.AddField(
            model_name="creditentry",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="credit_entries",
                to="billing.customer",
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="customer",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="cases",
                to="billing.customer",
            ),
        ),
        migrations.AddField(
            model_name="bill",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="bills",
                to="billing.customer",
            ),
        ),
        migrations.AddField(
            model_name="agreement",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="agreements",
                to="billing.customer",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="agents",
                to="billing.customer",
            ),
        ),
        migrations.AddConstraint(
            model_name="errorcode",
            constraint=models.UniqueConstraint(fields=("provider", "code"), name="one_row_a_code"),
        ),
        migrations.AddIndex(
            model_name="history",
            index=models.Index(fields=["customer_id"], name="history_customer"),
        ),
        migrations.AddIndex(
            model_name="history",
            index=models.Index(
                condition=models.Q(("request_id", ""), _negated=True),
                fields=["request_id"],
                name="history_request",
            ),
        ),
        migrations.AddIndex(
            model_name="history",
            index=models.Index(
                condition=models.Q(("action__startswith", "staff.")),
                fields=["id"],
                name="history_staff",
            ),
        ),
        migrations.AddIndex(
            model_name="history",
            index=models.Index(
                condition=models.Q(("action__startswith", "staff.")),
                fields=["record_id"],
                name="history_staff_record",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="history",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="9503e78969171923396ce4cc111ddaed233a7686",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_13ee4",
                    table="billing_history",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.CreateModel(
            name="ImportedRow",
            fields=[
                (
                    "subscription",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="imported_row",
                        serialize=False,
                        to="billing.subscription",
                    ),
                ),
                ("terms", models.JSONField()),
                ("imported_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="subscription",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="subscriptions",
                to="billing.customer",
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="subscription",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="cases",
                to="billing.subscription",
            ),
        ),
        migrations.AddField(
            model_name="bill",
            name="subscription",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="bills",
                to="billing.subscription",
            ),
        ),
        migrations.AddField(
            model_name="agreement",
            name="subscription",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="agreements",
                to="billing.subscription",
            ),
        ),
        migrations.AddField(
            model_name="mandate",
            name="customer",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="billing.customer",
            ),
        ),
        migrations.AddField(
            model_name="mandate",
            name="subscription",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="mandates",
                to="billing.subscription",
            ),
        ),
        migrations.AddField(
            model_name="meteredperiod",
            name="subscription",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="metered_periods",
                to="billing.subscription",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="monthlyclose",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="d9b0c5fec867792fd2a3b92b092ba392123fe09f",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_0a414",
                    table="billing_monthlyclose",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="pack",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."code" IS DISTINCT FROM (NEW."code") OR OLD."amount" IS DISTINCT FROM (NEW."amount") OR OLD."currency" IS DISTINCT FROM (NEW."currency") OR OLD."allowances" IS DISTINCT FROM (NEW."allowances") OR OLD."valid_days" IS DISTINCT FROM (NEW."valid_days"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="3b0c9a96ef988e3e8496cefc4ba228152766a9ea",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_9827e",
                    table="billing_pack",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddField(
            model_name="paidrequest",
            name="bill",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="paid_request",
                to="billing.bill",
            ),
        ),
        migrations.AddField(
            model_name="paidrequest",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="billing.customer"
            ),
        ),
        migrations.AddIndex(
            model_name="pause",
            index=models.Index(
                condition=models.Q(("probe_at__isnull", False)),
                fields=["probe_at"],
                name="pause_probe_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="pause",
            constraint=models.UniqueConstraint(
                condition=models.Q(("lifted_at", None)),
                fields=("scope", "target", "cause"),
                name="paused_once",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="pause",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="2702b3910b65fcef063f267d5ec35dbb2dc4f907",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_e9682",
                    table="billing_pause",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddField(
            model_name="subscription",
            name="plan",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="subscriptions",
                to="billing.plan",
            ),
        ),
        migrations.AddField(
            model_name="subscription",
            name="renewal_plan",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="billing.plan",
            ),
        ),
        migrations.AddConstraint(
            model_name="plan",
            constraint=models.CheckConstraint(
                condition=models.Q(("interval_count__gt", 0)), name="plan_has_length"
            ),
        ),
        migrations.AddField(
            model_name="managedprice",
            name="plan",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="billing.plan",
            ),
        ),
        migrations.AddField(
            model_name="collectionpolicy",
            name="plan",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="policy",
                to="billing.plan",
            ),
        ),
        migrations.AddField(
            model_name="bill",
            name="plan",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="bills",
                to="billing.plan",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="plan",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."code" IS DISTINCT FROM (NEW."code") OR OLD."currency" IS DISTINCT FROM (NEW."currency") OR OLD."interval" IS DISTINCT FROM (NEW."interval") OR OLD."interval_count" IS DISTINCT FROM (NEW."interval_count") OR OLD."channel" IS DISTINCT FROM (NEW."channel") OR OLD."group" IS DISTINCT FROM (NEW."group"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="66eb5b4bee03524ac817dc825bbb3087795bb5e5",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_5e6c7",
                    table="billing_plan",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddField(
            model_name="purchase",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="purchases",
                to="billing.agent",
            ),
        ),
        migrations.AddField(
            model_name="purchase",
            name="bill",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="purchase",
                to="billing.bill",
            ),
        ),
        migrations.AddField(
            model_name="purchase",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="purchases",
                to="billing.customer",
            ),
        ),
        migrations.AddField(
            model_name="recheck",
            name="bill",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="billing.bill",
            ),
        ),
        migrations.AddField(
            model_name="recheck",
            name="subscription",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="billing.subscription",
            ),
        ),
        migrations.AddField(
            model_name="difference",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="differences",
                to="billing.reconciliationrun",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="reconciliationrun",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="2a8af0b8dd5c80a1addeae8740401a755c48a706",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_4b01e",
                    table="billing_reconciliationrun",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddField(
            model_name="refund",
            name="attempt",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="refunds",
                to="billing.attempt",
            ),
        ),
        migrations.AddField(
            model_name="refund",
            name="bill",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="refunds",
                to="billing.bill",
            ),
        ),
        migrations.AddField(
            model_name="refundapproval",
            name="bill",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="billing.bill",
            ),
        ),
        migrations.AddField(
            model_name="refundapproval",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="billing.customer"
            ),
        ),
        migrations.AddField(
            model_name="refundapproval",
            name="subscription",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="billing.subscription",
            ),
        ),
        migrations.AddField(
            model_name="sighting",
            name="attempt",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="billing.attempt",
            ),
        ),
        migrations.AddField(
            model_name="spendingcap",
            name="subscription",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="spending_caps",
                to="billing.subscription",
            ),
        ),
        migrations.AddIndex(
            model_name="statementday",
            index=models.Index(
                condition=models.Q(("next_action_at__isnull", False)),
                fields=["next_action_at"],
                name="statement_due",
            ),
        ),
        migrations.AddField(
            model_name="taxinvoice",
            name="bill",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tax_invoice",
                to="billing.bill",
            ),
        ),
        migrations.AddField(
            model_name="taxinvoice",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tax_invoices",
                to="billing.customer",
            ),
        ),
        migrations.AddField(
            model_name="topup",
            name="agreement",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="top_up",
                to="billing.agreement",
            ),
        ),
        migrations.AddField(
            model_name="topup",
            name="customer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="top_ups",
                to="billing.customer",
            ),
        ),
        migrations.AddField(
            model_name="topup",
            name="pack",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="top_ups",
                to="billing.pack",
            ),
        ),
        migrations.AddField(
            model_name="usageprice",
            name="plan",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="usage_prices",
                to="billing.plan",
            ),
        ),
        migrations.AddField(
            model_name="meteredperiod",
            name="price",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="billing.usageprice",
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("next_action_at__isnull", False)),
                fields=["next_action_at"],
                name="attempt_due",
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("paid_at__isnull", False)),
                fields=["paid_at"],
                name="attempt_paid_at",
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("is_surplus", True)), fields=["bill"], name="attempt_surplus"
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(
                fields=("bill", "attempt_no"), name="attempts_are_numbered"
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ("processing", "unknown", "closing"))),
                fields=("bill",),
                name="one_open_attempt",
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_surplus", False), ("status", "succeeded")),
                fields=("bill",),
                name="one_payment_a_bill",
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(
                condition=models.Q(("trade_no", ""), _negated=True),
                fields=("trade_no",),
                name="trade_counts_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status__in", ("processing", "unknown", "closing")), _negated=True),
                    ("next_action_at__isnull", False),
                    _connector="OR",
                ),
                name="open_attempt_has_a_next_step",
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status", "failed"), _negated=True),
                    models.Q(("proof", ""), _negated=True),
                    _connector="OR",
                ),
                name="failure_needs_proof",
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.CheckConstraint(
                condition=models.Q(("refunds_committed__lte", models.F("amount"))),
                name="refunds_within_payment",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="attempt",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="c8cb5766617ab3742fe952b3b31dd3773ca740dc",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_fd8e5",
                    table="billing_attempt",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="attempt",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."bill_id" IS DISTINCT FROM (NEW."bill_id") OR OLD."attempt_no" IS DISTINCT FROM (NEW."attempt_no") OR OLD."trigger" IS DISTINCT FROM (NEW."trigger") OR OLD."channel" IS DISTINCT FROM (NEW."channel") OR OLD."order_no" IS DISTINCT FROM (NEW."order_no") OR OLD."amount" IS DISTINCT FROM (NEW."amount") OR OLD."currency" IS DISTINCT FROM (NEW."currency") OR OLD."subject" IS DISTINCT FROM (NEW."subject") OR OLD."expires_at" IS DISTINCT FROM (NEW."expires_at") OR OLD."agreement_no" IS DISTINCT FROM (NEW."agreement_no") OR OLD."extras" IS DISTINCT FROM (NEW."extras"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="a15aa8688b86d803017c6526d349a8a08a532179",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_d0a1e",
                    table="billing_attempt",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="attempt",
            trigger=pgtrigger.compiler.Trigger(
                name="payment_is_final",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (OLD.status = 'succeeded' AND (OLD.status, OLD.trade_no, OLD.is_surplus) <> (NEW.status, NEW.trade_no, NEW.is_surplus))",
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="dc6619db3d3ab13c79799bd560d94e4fc445e978",
                    operation="UPDATE",
                    pgid="pgtrigger_payment_is_final_57e95",
                    table="billing_attempt",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="casenote",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="653996c3dd1342326c63dcba7627a4e3a20b5225",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_4f854",
                    table="billing_casenote",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="creditlot",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False), ("remaining__gt", 0)),
                fields=["expires_at"],
                name="lot_expiry_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="creditlot",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "remaining__lte",
                        django.db.models.expressions.CombinedExpression(
                            models.F("amount"), "-", models.F("refunded")
                        ),
                    )
                ),
                name="lot_within_amount",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="creditlot",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="fb8b148d3e415a0ca88e9df48984e283f92eb060",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_de788",
                    table="billing_creditlot",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="creditlot",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."customer_id" IS DISTINCT FROM (NEW."customer_id") OR OLD."bill_id" IS DISTINCT FROM (NEW."bill_id") OR OLD."amount" IS DISTINCT FROM (NEW."amount") OR OLD."currency" IS DISTINCT FROM (NEW."currency"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="592d03b9572517d129dc62ed1644317d0008a2a3",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_836be",
                    table="billing_creditlot",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="creditentry",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="4f0d5e0266704682e47416086285aef1e1df682f",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_1482d",
                    table="billing_creditentry",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="agent",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="b0f64efd2858dba4f117d81f2f4011cf67fe872c",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_d3229",
                    table="billing_agent",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="agent",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."customer_id" IS DISTINCT FROM (NEW."customer_id") OR OLD."currency" IS DISTINCT FROM (NEW."currency"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="ec260b580d4916b53d6a7d67e474f59eebcaa5e0",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_96b1b",
                    table="billing_agent",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("status", "open")), fields=["id"], name="case_open"
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["kind", "id"], name="case_kind"),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(fields=("subject", "kind"), name="one_case_a_cause"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="case",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="360d0c1a030df22b59f3a025d316a76c20da5900",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_0bdf2",
                    table="billing_case",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="agreement",
            index=models.Index(
                condition=models.Q(("next_action_at__isnull", False)),
                fields=["next_action_at"],
                name="agreement_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="agreement",
            constraint=models.UniqueConstraint(
                condition=models.Q(("agreement_no", ""), _negated=True),
                fields=("agreement_no", "channel"),
                name="agreement_serves_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="agreement",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "active")),
                fields=("subscription",),
                name="one_active_agreement",
            ),
        ),
        migrations.AddConstraint(
            model_name="agreement",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("task", ""), ("next_action_at__isnull", False), _connector="OR"
                ),
                name="task_has_a_time",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="agreement",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="fa75cd864cca58f61b8332ccdac007a89fec592a",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_7e13c",
                    table="billing_agreement",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="agreement",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."customer_id" IS DISTINCT FROM (NEW."customer_id") OR OLD."subscription_id" IS DISTINCT FROM (NEW."subscription_id") OR OLD."channel" IS DISTINCT FROM (NEW."channel") OR OLD."external_no" IS DISTINCT FROM (NEW."external_no"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="1d2d2b6cae0fb47af3cc841d6e36d8320f03b868",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_4d265",
                    table="billing_agreement",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="mandate",
            index=models.Index(
                condition=models.Q(("next_action_at__isnull", False)),
                fields=["next_action_at"],
                name="mandate_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="mandate",
            constraint=models.UniqueConstraint(
                condition=models.Q(("serves", True)),
                fields=("subscription",),
                name="one_serving_mandate",
            ),
        ),
        migrations.AddConstraint(
            model_name="mandate",
            constraint=models.UniqueConstraint(
                condition=models.Q(("channel_no", ""), _negated=True),
                fields=("channel_no",),
                name="mandate_counts_once",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="mandate",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="dc6485389068fdc3692c1cb84a09020f014c859d",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_9c72a",
                    table="billing_mandate",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="paidrequest",
            index=models.Index(
                condition=models.Q(("next_action_at__isnull", False)),
                fields=["next_action_at"],
                name="paid_request_due",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="paidrequest",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="b39c95d828ee2f642e62085fc9e19c57bbf41b32",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_d1583",
                    table="billing_paidrequest",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="paidrequest",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."order_no" IS DISTINCT FROM (NEW."order_no") OR OLD."resource" IS DISTINCT FROM (NEW."resource") OR OLD."amount" IS DISTINCT FROM (NEW."amount") OR OLD."currency" IS DISTINCT FROM (NEW."currency"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="a38ce88f3fcdd293be324682919d8f3a01643038",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_730b0",
                    table="billing_paidrequest",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="subscription",
            index=models.Index(
                condition=models.Q(("renew_at__isnull", False)),
                fields=["renew_at"],
                name="subscription_renewal_due",
            ),
        ),
        migrations.AddIndex(
            model_name="subscription",
            index=models.Index(
                condition=models.Q(("next_action_at__isnull", False)),
                fields=["next_action_at"],
                name="subscription_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="subscription",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "canceled"), _negated=True),
                fields=("customer", "group"),
                name="one_live_subscription_a_group",
            ),
        ),
        migrations.AddConstraint(
            model_name="subscription",
            constraint=models.UniqueConstraint(
                condition=models.Q(("trial_ends_at__isnull", False)),
                fields=("customer",),
                name="one_trial_a_customer",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="subscription",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="8eb6c2c813d04e99e6b2da7518a23bf73bb3bdb1",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_3445a",
                    table="billing_subscription",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="managedprice",
            constraint=models.UniqueConstraint(fields=("plan", "amount"), name="one_managed_price"),
        ),
        migrations.AddConstraint(
            model_name="collectionpolicy",
            constraint=models.UniqueConstraint(
                fields=("plan",), name="one_policy", nulls_distinct=False
            ),
        ),
        migrations.AddIndex(
            model_name="bill",
            index=models.Index(
                condition=models.Q(("next_retry_at__isnull", False)),
                fields=["next_retry_at"],
                name="bill_charge_due",
            ),
        ),
        migrations.AddIndex(
            model_name="bill",
            index=models.Index(
                condition=models.Q(("follow_up_at__isnull", False)),
                fields=["follow_up_at"],
                name="bill_follow_up_due",
            ),
        ),
        migrations.AddIndex(
            model_name="bill",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)),
                fields=["expires_at"],
                name="bill_expiry_due",
            ),
        ),
        migrations.AddIndex(
            model_name="bill",
            index=models.Index(
                condition=models.Q(("paid_at__isnull", False)),
                fields=["paid_at"],
                name="bill_paid_at",
            ),
        ),
        migrations.AddIndex(
            model_name="bill",
            index=models.Index(
                condition=models.Q(("period_start__isnull", False)),
                fields=["period_start"],
                name="bill_period_start",
            ),
        ),
        migrations.AddIndex(
            model_name="bill",
            index=models.Index(
                condition=models.Q(("failure_class", ""), _negated=True),
                fields=["failure_class"],
                name="bill_failure_class",
            ),
        ),
        migrations.AddIndex(
            model_name="bill",
            index=models.Index(
                condition=models.Q(("replaces__isnull", False)),
                fields=["replaces"],
                name="bill_replaces",
            ),
        ),
        migrations.AddIndex(
            model_name="bill",
            index=models.Index(
                condition=models.Q(("reference", ""), _negated=True),
                fields=["reference"],
                name="bill_reference",
            ),
        ),
        migrations.AddIndex(
            model_name="bill",
            index=models.Index(
                condition=models.Q(("status", "success"), _negated=True),
                fields=["status", "id"],
                name="bill_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="bill",
            constraint=django.contrib.postgres.constraints.ExclusionConstraint(
                condition=models.Q(("closed_at", None), ("kind", "period"), ("released_at", None)),
                expressions=[
                    (
                        models.Func(
                            django.db.models.expressions.CombinedExpression(
                                models.Func(
                                    models.F("subscription"),
                                    models.Value(0),
                                    function="hashtextextended",
                                    output_field=models.BigIntegerField(),
                                ),
                                "/",
                                models.Value(2),
                            ),
                            django.db.models.expressions.CombinedExpression(
                                models.Func(
                                    models.F("subscription"),
                                    models.Value(0),
                                    function="hashtextextended",
                                    output_field=models.BigIntegerField(),
                                ),
                                "/",
                                models.Value(2),
                            ),
                            models.Value("[]"),
                            function="int8range",
                            output_field=django.contrib.postgres.fields.ranges.BigIntegerRangeField(),
                        ),
                        "&&",
                    ),
                    (
                        models.Func(
                            models.F("period_start"),
                            models.F("period_end"),
                            function="tstzrange",
                            output_field=django.contrib.postgres.fields.ranges.DateTimeRangeField(),
                        ),
                        "&&",
                    ),
                ],
                name="periods_never_overlap",
            ),
        ),
        migrations.AddConstraint(
            model_name="bill",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("kind", "period"), _negated=True),
                    models.Q(
                        ("period_end__gt", models.F("period_start")),
                        ("period_end__isnull", False),
                        ("period_start__isnull", False),
                        ("subscription__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="period_bill_has_a_period",
            ),
        ),
        migrations.AddConstraint(
            model_name="bill",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("closed_at", None),
                        ("paid_at__isnull", False),
                        ("status__in", ("success", "refunding", "refunded")),
                    ),
                    models.Q(("closed_at__isnull", False), ("paid_at", None), ("status", "closed")),
                    models.Q(
                        ("closed_at", None),
                        ("paid_at", None),
                        (
                            "status__in",
                            (
                                "init",
                                "retry_wait",
                                "action_required",
                                "failed",
                                "processing",
                                "unknown",
                            ),
                        ),
                    ),
                    _connector="OR",
                ),
                name="bill_times_match_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="bill",
            constraint=models.CheckConstraint(
                condition=models.Q(("refunded_amount__lte", models.F("amount"))),
                name="bill_refund_within_amount",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="bill",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="6f24a368d5433a11a62026db83927396f20a3e12",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_19328",
                    table="billing_bill",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="bill",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."number" IS DISTINCT FROM (NEW."number") OR OLD."kind" IS DISTINCT FROM (NEW."kind") OR OLD."customer_id" IS DISTINCT FROM (NEW."customer_id") OR OLD."subscription_id" IS DISTINCT FROM (NEW."subscription_id") OR OLD."amount" IS DISTINCT FROM (NEW."amount") OR OLD."currency" IS DISTINCT FROM (NEW."currency") OR OLD."period_start" IS DISTINCT FROM (NEW."period_start") OR OLD."period_end" IS DISTINCT FROM (NEW."period_end") OR OLD."allowances" IS DISTINCT FROM (NEW."allowances") OR OLD."lines" IS DISTINCT FROM (NEW."lines") OR OLD."plan_id" IS DISTINCT FROM (NEW."plan_id") OR OLD."plan_amount" IS DISTINCT FROM (NEW."plan_amount"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="5a071a68b1f7266d9c3ed695fe87f64a8143060c",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_5b3f2",
                    table="billing_bill",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="purchase",
            index=models.Index(fields=["agent", "day"], name="purchase_agent_day"),
        ),
        migrations.AddIndex(
            model_name="purchase",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)),
                fields=["expires_at"],
                name="purchase_expiry_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="purchase",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True),
                fields=("agent", "key"),
                name="purchase_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="purchase",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("bill", None), ("amount__lte", models.F("approved_amount")), _connector="OR"
                ),
                name="purchase_is_billed_as_approved",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="purchase",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="4e8761253a1b3a49685ba73bad84a306392ce61a",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_70ab2",
                    table="billing_purchase",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="purchase",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."agent_id" IS DISTINCT FROM (NEW."agent_id") OR OLD."customer_id" IS DISTINCT FROM (NEW."customer_id") OR OLD."merchant" IS DISTINCT FROM (NEW."merchant") OR OLD."purpose" IS DISTINCT FROM (NEW."purpose") OR OLD."currency" IS DISTINCT FROM (NEW."currency") OR OLD."estimate" IS DISTINCT FROM (NEW."estimate") OR OLD."day" IS DISTINCT FROM (NEW."day"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="a45fb71503e201e3f73ef03a27ee1a6d3b833449",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_c8020",
                    table="billing_purchase",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(
                condition=models.Q(("next_action_at__isnull", False)),
                fields=["next_action_at"],
                name="refund_due",
            ),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(
                condition=models.Q(("refunded_at__isnull", False)),
                fields=["refunded_at"],
                name="refund_refunded_at",
            ),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(
                condition=models.Q(("channel_refund_no", ""), _negated=True),
                fields=["channel_refund_no"],
                name="refund_channel_no",
            ),
        ),
        migrations.AddConstraint(
            model_name="refund",
            constraint=models.CheckConstraint(
                condition=models.Q(("amount__gt", 0)), name="refund_is_positive"
            ),
        ),
        migrations.AddConstraint(
            model_name="refund",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status__in", ("requested", "processing", "unknown")), _negated=True),
                    ("next_action_at__isnull", False),
                    _connector="OR",
                ),
                name="unfinished_refund_has_a_next_step",
            ),
        ),
        migrations.AddConstraint(
            model_name="refund",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("cause", "surplus"), models.Q(("status", "failed"), _negated=True)
                ),
                fields=("attempt",),
                name="surplus_is_refunded_once",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="refund",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="1b99498921fc4f28095d677f58b16820357427b8",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_f73a1",
                    table="billing_refund",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="refund",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."refund_no" IS DISTINCT FROM (NEW."refund_no") OR OLD."bill_id" IS DISTINCT FROM (NEW."bill_id") OR OLD."attempt_id" IS DISTINCT FROM (NEW."attempt_id") OR OLD."amount" IS DISTINCT FROM (NEW."amount") OR OLD."currency" IS DISTINCT FROM (NEW."currency"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="4608633c9f8b8d7625bf740d4a46fb6dfe6ac418",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_ab256",
                    table="billing_refund",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="refundapproval",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["id"], name="approval_pending"
            ),
        ),
        migrations.AddConstraint(
            model_name="refundapproval",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status", "approved"), _negated=True),
                    models.Q(("decided_by", models.F("asked_by")), _negated=True),
                    _connector="OR",
                ),
                name="approved_by_a_second_person",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="refundapproval",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="2942e1d8454262c507c563a281091e2f72faf9f1",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_a0744",
                    table="billing_refundapproval",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="spendingcap",
            constraint=models.UniqueConstraint(
                fields=("subscription", "meter"), name="one_cap_a_meter"
            ),
        ),
        migrations.AddIndex(
            model_name="taxinvoice",
            index=models.Index(fields=["status", "id"], name="tax_invoice_status"),
        ),
        migrations.AddConstraint(
            model_name="taxinvoice",
            constraint=models.CheckConstraint(
                condition=models.Q(("amount_to_reverse__lte", models.F("amount"))),
                name="reversal_within_invoice",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="taxinvoice",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="aafcb53629bc494b566cb97b0b80570edae43a34",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_2a487",
                    table="billing_taxinvoice",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="taxinvoice",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."bill_id" IS DISTINCT FROM (NEW."bill_id") OR OLD."customer_id" IS DISTINCT FROM (NEW."customer_id") OR OLD."currency" IS DISTINCT FROM (NEW."currency"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="bfb14f767d4088d21569ebee78d309ad6e90486f",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_0bda1",
                    table="billing_taxinvoice",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="topup",
            index=models.Index(
                condition=models.Q(("next_action_at__isnull", False)),
                fields=["next_action_at"],
                name="top_up_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="topup",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)),
                fields=("customer", "meter"),
                name="one_top_up_a_meter",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="topup",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="3bdef3b3c471fb43b17004d425fc59fc8bc1b7e9",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_2d40a",
                    table="billing_topup",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="topup",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."agreement_id" IS DISTINCT FROM (NEW."agreement_id") OR OLD."pack_id" IS DISTINCT FROM (NEW."pack_id") OR OLD."meter" IS DISTINCT FROM (NEW."meter") OR OLD."threshold" IS DISTINCT FROM (NEW."threshold") OR OLD."amount" IS DISTINCT FROM (NEW."amount") OR OLD."monthly_limit" IS DISTINCT FROM (NEW."monthly_limit"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="922aca6359e520ccdb3373a3af4f16dff600e2c9",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_9c01d",
                    table="billing_topup",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="usageprice",
            constraint=models.UniqueConstraint(
                condition=models.Q(("retired_at", None)),
                fields=("plan", "meter"),
                name="one_price_a_meter",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="usageprice",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="3107b5d6ac44a382d8c3c89516dcbdf9b1d1fb63",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_7abef",
                    table="billing_usageprice",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="usageprice",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."plan_id" IS DISTINCT FROM (NEW."plan_id") OR OLD."meter" IS DISTINCT FROM (NEW."meter") OR OLD."tiers" IS DISTINCT FROM (NEW."tiers") OR OLD."spending_cap" IS DISTINCT FROM (NEW."spending_cap") OR OLD."bill_after_units" IS DISTINCT FROM (NEW."bill_after_units"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="3ac0a74707b0d5888ffd1194a4fd166b874f2dc8",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_6d13b",
                    table="billing_usageprice",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="meteredperiod",
            constraint=models.UniqueConstraint(
                fields=("subscription", "starts_at", "meter"), name="period_is_metered_once"
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="meteredperiod",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="e8e22ce97f404d5b85b8a8f60971b5511c989d2e",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_b3db3",
                    table="billing_meteredperiod",
                    when="BEFORE",
                ),
            ),
        ),
    ]
