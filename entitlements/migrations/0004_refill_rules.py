import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import config.core.ids

# A refill has its first grant's source, meter, period and quantity.
NAME_ALLOWANCES = """
    UPDATE entitlements_grant g SET usable_from = starts_at, allowance = CASE
        WHEN subscription_id = '' THEN ''
        WHEN kind <> 'refill' THEN key
        ELSE (
            SELECT key FROM entitlements_grant first
            WHERE (first.source, first.meter, first.period_start)
                = (g.source, g.meter, g.period_start) AND first.kind <> 'refill'
            ORDER BY first.quantity <> g.quantity, first.id LIMIT 1)
    END
"""
# A period and an imported upgrade can agree in all of those, and then each takes one of two refills.
PAIR_TWINS = """
    WITH ranked AS (
        SELECT id, key, kind, source, meter, period_start, quantity, row_number() OVER (
            PARTITION BY source, meter, period_start, quantity,
                CASE WHEN kind = 'refill' THEN starts_at END
            ORDER BY id) AS place
        FROM entitlements_grant WHERE subscription_id <> '' AND source = subscription_id)
    UPDATE entitlements_grant g SET allowance = first.key
    FROM ranked refill JOIN ranked first USING (source, meter, period_start, quantity, place)
    WHERE g.id = refill.id AND refill.kind = 'refill' AND first.kind <> 'refill' AND place > 1
"""
# A grant that is waiting for its refill hands that over to a rule.
MAKE_RULES = """
    INSERT INTO entitlements_refillrule (
        key, account_id, subscription_id, source, meter, quantity, period_start, starts_at, ends_at,
        usable_from, usable_until, anchor, refill, opens_at, cycle, cycle_count, price)
    SELECT allowance, account_id, subscription_id, source, meter, quantity, period_start,
        refills_at, ends_at, period_start, usable_until, period_start, refill, refills_at, '', 0, ''
    FROM entitlements_grant WHERE refills_at IS NOT NULL AND withdrawn_at IS NULL;

    UPDATE entitlements_grant
    SET usable_until = least(usable_until, refills_at), carries_over = false
    WHERE refills_at IS NOT NULL
"""


class Migration(migrations.Migration):
    dependencies = [
        ("entitlements", "0003_plain_names"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="grant",
            name="refill_no",
        ),
        migrations.AddField(
            model_name="access",
            name="freeze_times",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.DateTimeField(), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="access",
            name="plan_ends_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="access",
            name="plan_starts_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="access",
            name="plans",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="grant",
            name="allowance",
            field=config.core.ids.KeyField(blank=True, db_collation="C", max_length=600),
        ),
        migrations.AddField(
            model_name="grant",
            name="price",
            field=config.core.ids.KeyField(blank=True, db_collation="C", max_length=255),
        ),
        migrations.AddField(
            model_name="grant",
            name="spending_cap",
            field=models.BigIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="grant",
            name="usable_from",
            field=models.DateTimeField(null=True),
        ),
        migrations.CreateModel(
            name="RefillRule",
            fields=[
                (
                    "key",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=600, primary_key=True, serialize=False
                    ),
                ),
                ("subscription_id", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("source", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("meter", config.core.ids.KeyField(db_collation="C", max_length=255)),
                ("quantity", models.BigIntegerField()),
                ("period_start", models.DateTimeField()),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField(blank=True, null=True)),
                ("usable_from", models.DateTimeField()),
                ("usable_until", models.DateTimeField()),
                ("withdrawn_at", models.DateTimeField(blank=True, null=True)),
                ("anchor", models.DateTimeField()),
                ("refill", models.CharField(blank=True, max_length=5)),
                ("cycle", models.CharField(blank=True, max_length=5)),
                ("cycle_count", models.IntegerField(default=0)),
                ("opens_at", models.DateTimeField(blank=True, null=True)),
                ("price", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                ("spending_cap", models.BigIntegerField(blank=True, null=True)),
                ("bill_threshold", models.BigIntegerField(blank=True, null=True)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="entitlements.account",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["account", "usable_until"], name="refill_rule_usable")
                ],
            },
        ),
        migrations.RunSQL(
            ["SET CONSTRAINTS ALL IMMEDIATE", NAME_ALLOWANCES, PAIR_TWINS, MAKE_RULES],
            migrations.RunSQL.noop,
        ),
        migrations.AlterField("grant", "usable_from", models.DateTimeField()),
        migrations.RunSQL(
            "DROP FUNCTION IF EXISTS gate_refill, gate_refill_time, gate_grants_changed",
            migrations.RunSQL.noop,
        ),
    ]
