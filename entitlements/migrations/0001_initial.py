import datetime
from decimal import Decimal

import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

import config.core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Account",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("cohort", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                ("version", models.BigIntegerField(default=0)),
                ("open_holds", models.IntegerField(default=0)),
                ("catch_up_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Resource",
            fields=[
                (
                    "code",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("meter", config.core.ids.KeyField(db_collation="C", max_length=255)),
                (
                    "cost_class",
                    models.CharField(choices=[("low", "Low"), ("high", "High")], max_length=4),
                ),
                (
                    "unit",
                    models.CharField(
                        choices=[("tokens", "Tokens"), ("images", "Images"), ("calls", "Calls")],
                        default="tokens",
                        max_length=6,
                    ),
                ),
                (
                    "observe_only",
                    models.BooleanField(
                        default=False,
                        help_text="Admit every call, and record those that would be refused.",
                    ),
                ),
                (
                    "low_balance_percent",
                    models.PositiveSmallIntegerField(
                        default=10, validators=[django.core.validators.MaxValueValidator(99)]
                    ),
                ),
                (
                    "input_rate",
                    models.DecimalField(
                        decimal_places=6,
                        default=Decimal("1"),
                        help_text="Units of the meter for each one used.",
                        max_digits=11,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                    ),
                ),
                (
                    "cached_rate",
                    models.DecimalField(
                        decimal_places=6,
                        default=Decimal("1"),
                        help_text="Units of the meter for each one used.",
                        max_digits=11,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                    ),
                ),
                (
                    "cache_write_rate",
                    models.DecimalField(
                        decimal_places=6,
                        default=Decimal("1"),
                        help_text="Units of the meter for each one used.",
                        max_digits=11,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                    ),
                ),
                (
                    "output_rate",
                    models.DecimalField(
                        decimal_places=6,
                        default=Decimal("1"),
                        help_text="Units of the meter for each one used.",
                        max_digits=11,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                    ),
                ),
                (
                    "tool_call_rate",
                    models.DecimalField(
                        decimal_places=6,
                        default=Decimal("0"),
                        help_text="Units of the meter for each one used.",
                        max_digits=11,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                    ),
                ),
                (
                    "unit_rate",
                    models.DecimalField(
                        decimal_places=6,
                        default=Decimal("1"),
                        help_text="Units of the meter for each one used.",
                        max_digits=11,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                    ),
                ),
                (
                    "input_cost",
                    models.PositiveBigIntegerField(
                        default=0,
                        help_text="What the provider charges for a million, in minor units.",
                    ),
                ),
                (
                    "cached_cost",
                    models.PositiveBigIntegerField(
                        default=0,
                        help_text="What the provider charges for a million, in minor units.",
                    ),
                ),
                (
                    "output_cost",
                    models.PositiveBigIntegerField(
                        default=0,
                        help_text="What the provider charges for a million, in minor units.",
                    ),
                ),
                (
                    "unit_cost",
                    models.PositiveBigIntegerField(
                        default=0,
                        help_text="What the provider charges for a million, in minor units.",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="UsageClaim",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "bill_id",
                    config.core.ids.KeyField(db_collation="C", db_index=True, max_length=255),
                ),
                ("billed_before", models.PositiveBigIntegerField()),
                ("quantity", models.PositiveBigIntegerField()),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="UsageEntry",
            fields=[
                ("key", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                ("quantity", models.BigIntegerField()),
                (
                    "tier",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("grace", "Grace"),
                            ("restricted", "Restricted"),
                            ("suspended", "Suspended"),
                            ("terminated", "Terminated"),
                            ("none", "None"),
                        ],
                        max_length=10,
                    ),
                ),
                ("concurrent_tasks", models.IntegerField()),
                (
                    "purchase",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "grant_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                (
                    "grant_quantities",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), size=None
                    ),
                ),
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("use"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "reservation_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("meter", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("covered", models.BigIntegerField()),
                ("billable", models.BigIntegerField()),
                ("uncovered", models.BigIntegerField()),
                ("input_tokens", models.BigIntegerField()),
                ("output_tokens", models.BigIntegerField()),
                ("cached_tokens", models.BigIntegerField()),
                ("cache_write_tokens", models.BigIntegerField()),
                ("reasoning_tokens", models.BigIntegerField()),
                ("images", models.BigIntegerField()),
                ("calls", models.IntegerField()),
                ("tool_calls", models.BigIntegerField()),
                ("provider_request_id", models.TextField(blank=True)),
                ("provider_cost", models.DecimalField(decimal_places=6, max_digits=40)),
                (
                    "subscription_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                ("period_start", models.DateTimeField(blank=True, null=True)),
                ("occurred_at", models.DateTimeField()),
                ("recorded_at", models.DateTimeField()),
            ],
            options={
                "verbose_name_plural": "usage entries",
            },
        ),
        migrations.CreateModel(
            name="Access",
            fields=[
                (
                    "subscription_id",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("plan_code", config.core.ids.KeyField(db_collation="C", max_length=255)),
                (
                    "resources",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), blank=True, default=list, size=None
                    ),
                ),
                ("grace_at", models.DateTimeField(blank=True, null=True)),
                ("restricted_at", models.DateTimeField(blank=True, null=True)),
                ("suspended_at", models.DateTimeField(blank=True, null=True)),
                ("terminated_at", models.DateTimeField(blank=True, null=True)),
                ("resumed_at", models.DateTimeField(blank=True, null=True)),
                ("overage_frozen", models.BooleanField(default=False)),
                ("counted_day", models.DateField(blank=True, null=True)),
                ("counted_tier", models.CharField(blank=True, max_length=10)),
                ("low_cost_calls", models.IntegerField(default=0)),
                ("high_cost_calls", models.IntegerField(default=0)),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="accesses",
                        to="entitlements.account",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "accesses",
            },
        ),
        migrations.CreateModel(
            name="BalanceWatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("meter", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("threshold", models.PositiveBigIntegerField()),
                ("crossed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="watches",
                        to="entitlements.account",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Crossing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("meter", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("quota", models.BigIntegerField()),
                ("remaining", models.BigIntegerField()),
                ("created_at", models.DateTimeField()),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="entitlements.account",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("grt"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("key", config.core.ids.KeyField(db_collation="C", max_length=600, unique=True)),
                (
                    "subscription_id",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("period", "Period"),
                            ("upgrade", "Upgrade"),
                            ("extension", "Extension"),
                            ("trial", "Trial"),
                            ("goodwill", "Goodwill"),
                            ("pack", "Pack"),
                            ("refill", "Refill"),
                            ("overage", "Overage"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "source",
                    config.core.ids.KeyField(db_collation="C", db_index=True, max_length=255),
                ),
                ("meter", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("quantity", models.BigIntegerField()),
                ("used", models.BigIntegerField(default=0)),
                ("held", models.BigIntegerField(default=0)),
                ("imported_used", models.BigIntegerField(default=0)),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField(blank=True, null=True)),
                ("lingers", models.BooleanField(default=False)),
                (
                    "usable_until",
                    models.DateTimeField(
                        default=datetime.datetime(9000, 1, 1, 0, 0, tzinfo=datetime.UTC)
                    ),
                ),
                ("withdrawn_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
                (
                    "refill",
                    models.CharField(
                        blank=True,
                        choices=[("day", "Day"), ("week", "Week"), ("month", "Month")],
                        max_length=5,
                    ),
                ),
                ("period_start", models.DateTimeField()),
                ("refill_no", models.IntegerField(default=0)),
                ("refills_at", models.DateTimeField(blank=True, null=True)),
                ("billed", models.BigIntegerField(default=0)),
                ("bill_threshold", models.BigIntegerField(blank=True, null=True)),
                ("bill_due_at", models.DateTimeField(blank=True, null=True)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="grants",
                        to="entitlements.account",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reservation",
            fields=[
                ("key", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                ("quantity", models.BigIntegerField()),
                (
                    "tier",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("grace", "Grace"),
                            ("restricted", "Restricted"),
                            ("suspended", "Suspended"),
                            ("terminated", "Terminated"),
                            ("none", "None"),
                        ],
                        max_length=10,
                    ),
                ),
                ("concurrent_tasks", models.IntegerField()),
                (
                    "purchase",
                    config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
                ),
                (
                    "grant_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                (
                    "grant_quantities",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), size=None
                    ),
                ),
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("rsv"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("settled", "Settled"),
                            ("released", "Released"),
                            ("expired", "Expired"),
                        ],
                        max_length=8,
                    ),
                ),
                ("fingerprint", models.TextField()),
                ("batch", models.BooleanField()),
                (
                    "subscription_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                ("would_refuse", models.CharField(blank=True, max_length=30)),
                ("settled_quantity", models.BigIntegerField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "account",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="entitlements.account",
                    ),
                ),
                (
                    "resource",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="entitlements.resource",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TierPolicy",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("pol"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "plan_code",
                    config.core.ids.KeyField(
                        blank=True, db_collation="C", default="", max_length=255
                    ),
                ),
                (
                    "cohort",
                    config.core.ids.KeyField(
                        blank=True, db_collation="C", default="", max_length=255
                    ),
                ),
                (
                    "restricted_after_hours",
                    models.PositiveIntegerField(
                        default=24,
                        help_text="Counted from the end of the paid period.",
                        validators=[django.core.validators.MaxValueValidator(87600)],
                    ),
                ),
                (
                    "suspended_after_hours",
                    models.PositiveIntegerField(
                        default=72,
                        help_text="Counted from the end of the paid period.",
                        validators=[django.core.validators.MaxValueValidator(87600)],
                    ),
                ),
                (
                    "terminated_after_hours",
                    models.PositiveIntegerField(
                        default=720,
                        help_text="Counted from the end of the paid period.",
                        validators=[django.core.validators.MaxValueValidator(87600)],
                    ),
                ),
                (
                    "active_low_cost_calls_per_day",
                    models.PositiveIntegerField(
                        blank=True,
                        default=None,
                        help_text="Empty: no limit. 0: not allowed.",
                        null=True,
                    ),
                ),
                (
                    "active_high_cost_calls_per_day",
                    models.PositiveIntegerField(
                        blank=True,
                        default=None,
                        help_text="Empty: no limit. 0: not allowed.",
                        null=True,
                    ),
                ),
                (
                    "active_concurrent_tasks",
                    models.PositiveIntegerField(
                        blank=True,
                        default=None,
                        help_text="Empty: no limit. 0: not allowed.",
                        null=True,
                    ),
                ),
                ("active_batch_allowed", models.BooleanField(default=True)),
                (
                    "grace_low_cost_calls_per_day",
                    models.PositiveIntegerField(
                        blank=True,
                        default=None,
                        help_text="Empty: no limit. 0: not allowed.",
                        null=True,
                    ),
                ),
                (
                    "grace_high_cost_calls_per_day",
                    models.PositiveIntegerField(
                        blank=True,
                        default=10,
                        help_text="Empty: no limit. 0: not allowed.",
                        null=True,
                    ),
                ),
                (
                    "grace_concurrent_tasks",
                    models.PositiveIntegerField(
                        blank=True,
                        default=None,
                        help_text="Empty: no limit. 0: not allowed.",
                        null=True,
                    ),
                ),
                ("grace_batch_allowed", models.BooleanField(default=True)),
                (
                    "restricted_low_cost_calls_per_day",
                    models.PositiveIntegerField(
                        blank=True,
                        default=None,
                        help_text="Empty: no limit. 0: not allowed.",
                        null=True,
                    ),
                ),
                (
                    "restricted_high_cost_calls_per_day",
                    models.PositiveIntegerField(
                        blank=True,
                        default=0,
                        help_text="Empty: no limit. 0: not allowed.",
                        null=True,
                    ),
                ),
                (
                    "restricted_concurrent_tasks",
                    models.PositiveIntegerField(
                        blank=True,
                        default=None,
                        help_text="Empty: no limit. 0: not allowed.",
                        null=True,
                    ),
                ),
                ("restricted_batch_allowed", models.BooleanField(default=False)),
                (
                    "ramp_first_tasks",
                    models.PositiveSmallIntegerField(
                        default=4, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                (
                    "ramp_step_seconds",
                    models.PositiveSmallIntegerField(
                        default=60, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                (
                    "ramp_steps",
                    models.PositiveSmallIntegerField(
                        default=5, validators=[django.core.validators.MaxValueValidator(16)]
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "tier policies",
                "constraints": [
                    models.UniqueConstraint(fields=("plan_code", "cohort"), name="one_tier_policy"),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("restricted_after_hours__lte", models.F("suspended_after_hours")),
                            ("suspended_after_hours__lte", models.F("terminated_after_hours")),
                        ),
                        name="tiers_in_order",
                        violation_error_message="Restriction comes before suspension, and that before termination.",
                    ),
                ],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="tierpolicy",
            trigger=pgtrigger.compiler.Trigger(
                name="keep_default_policy",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (OLD.\"cohort\" = '' AND OLD.\"plan_code\" = '')",
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="af5a000a9b4d7131caedb95b41a78998d99bb928",
                    operation="DELETE",
                    pgid="pgtrigger_keep_default_policy_2f68e",
                    table="entitlements_tierpolicy",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="tierpolicy",
            trigger=pgtrigger.compiler.Trigger(
                name="fixed_policy_scope",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."plan_code" IS DISTINCT FROM (NEW."plan_code") OR OLD."cohort" IS DISTINCT FROM (NEW."cohort"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="b86922b86560eccf9a0ade528a7e9267d7b42ab2",
                    operation="UPDATE",
                    pgid="pgtrigger_fixed_policy_scope_069fc",
                    table="entitlements_tierpolicy",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddField(
            model_name="usageclaim",
            name="grant",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="claims",
                to="entitlements.grant",
            ),
        ),
        migrations.AddField(
            model_name="usageentry",
            name="account",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                to="entitlements.account",
            ),
        ),
        migrations.AddField(
            model_name="usageentry",
            name="resource",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                to="entitlements.resource",
            ),
        ),
        migrations.AddIndex(
            model_name="balancewatch",
            index=models.Index(
                condition=models.Q(("crossed_at__isnull", False)),
                fields=["crossed_at"],
                name="watch_crossed",
            ),
        ),
        migrations.AddConstraint(
            model_name="balancewatch",
            constraint=models.UniqueConstraint(fields=("account", "meter"), name="one_watch"),
        ),
        migrations.AddIndex(
            model_name="grant",
            index=models.Index(fields=["account", "usable_until"], name="grant_usable"),
        ),
        migrations.AddIndex(
            model_name="grant",
            index=models.Index(
                condition=models.Q(("bill_due_at__isnull", False)),
                fields=["bill_due_at"],
                name="grant_bill_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("held__gte", 0),
                    ("used__gte", 0),
                    models.Q(
                        (
                            "used__lte",
                            django.db.models.expressions.CombinedExpression(
                                models.F("quantity"), "-", models.F("held")
                            ),
                        ),
                        ("kind", "overage"),
                        _connector="OR",
                    ),
                ),
                name="grant_not_overdrawn",
            ),
        ),
        migrations.AddIndex(
            model_name="reservation",
            index=models.Index(fields=["account", "id"], name="reservation_account"),
        ),
        migrations.AddIndex(
            model_name="reservation",
            index=models.Index(
                condition=models.Q(("status", "held")),
                fields=["account", "expires_at"],
                name="hold_account",
            ),
        ),
        migrations.AddIndex(
            model_name="reservation",
            index=models.Index(
                condition=models.Q(("status", "held")), fields=["expires_at"], name="hold_expiry"
            ),
        ),
        migrations.AddIndex(
            model_name="reservation",
            index=models.Index(
                condition=models.Q(("would_refuse", ""), _negated=True),
                fields=["id"],
                name="reservation_observed",
            ),
        ),
        migrations.AddConstraint(
            model_name="reservation",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True),
                fields=("key",),
                name="reservation_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="usageclaim",
            constraint=models.UniqueConstraint(
                fields=("grant", "billed_before"), name="usage_claimed_once"
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="usageclaim",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="1bb03b86133ebc60b660c51e889caa2f456d7ccc",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_35b36",
                    table="entitlements_usageclaim",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="usageentry",
            index=models.Index(fields=["account", "occurred_at"], name="usage_account"),
        ),
        migrations.AddIndex(
            model_name="usageentry",
            index=models.Index(fields=["occurred_at"], name="usage_time"),
        ),
        migrations.AddIndex(
            model_name="usageentry",
            index=models.Index(
                condition=models.Q(
                    ("uncovered__gt", 0), ("tier__in", ["grace", "restricted"]), _connector="OR"
                ),
                fields=["occurred_at"],
                name="usage_losses",
            ),
        ),
        migrations.AddIndex(
            model_name="usageentry",
            index=models.Index(
                condition=models.Q(("uncovered__gt", 0)),
                fields=["account", "occurred_at"],
                name="usage_uncovered",
            ),
        ),
        migrations.AddIndex(
            model_name="usageentry",
            index=models.Index(
                condition=models.Q(("purchase", ""), _negated=True),
                fields=["purchase"],
                name="usage_purchase",
            ),
        ),
        migrations.AddConstraint(
            model_name="usageentry",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True),
                fields=("account", "key"),
                name="usage_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="usageentry",
            constraint=models.UniqueConstraint(
                condition=models.Q(("reservation_id", ""), _negated=True),
                fields=("reservation_id",),
                name="settled_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="usageentry",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "quantity",
                        django.db.models.expressions.CombinedExpression(
                            django.db.models.expressions.CombinedExpression(
                                models.F("covered"), "+", models.F("billable")
                            ),
                            "+",
                            models.F("uncovered"),
                        ),
                    )
                ),
                name="usage_adds_up",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="usageentry",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="17e3adec7efed4bcc0812b90d75c8ea7d6ec1b25",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_4370b",
                    table="entitlements_usageentry",
                    when="BEFORE",
                ),
            ),
        ),
    ]
