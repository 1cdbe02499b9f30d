import django.db.models.deletion
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

import config.core.ids


class Migration(migrations.Migration):
    dependencies = [
        ("billing", "0007_difference_detail_message"),
    ]

    operations = [
        migrations.CreateModel(
            name="ServiceFact",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("fact"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                        verbose_name="ID",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("period", "Period"),
                            ("trial", "Trial"),
                            ("upgrade", "Upgrade"),
                            ("extension", "Extension"),
                        ],
                        max_length=10,
                    ),
                ),
                ("key", config.core.ids.KeyField(db_collation="C", max_length=300)),
                ("period_start", models.DateTimeField()),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                ("period_seconds", models.BigIntegerField()),
                ("price", models.PositiveBigIntegerField()),
                ("amount", models.BigIntegerField()),
                ("allowances", models.JSONField()),
                ("first_allowances", models.JSONField()),
                ("refill", models.CharField(blank=True, max_length=5)),
                ("refill_anchor", models.DateTimeField()),
                ("effective_at", models.DateTimeField(blank=True, null=True)),
                ("leftovers_until", models.DateTimeField(blank=True, null=True)),
                ("refunded_at", models.DateTimeField(blank=True, null=True)),
                ("released_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField()),
                (
                    "bill",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="facts",
                        to="billing.bill",
                    ),
                ),
                (
                    "plan",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="billing.plan",
                    ),
                ),
                (
                    "subscription",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="facts",
                        to="billing.subscription",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="servicefact",
            index=models.Index(fields=["subscription", "period_start"], name="fact_period"),
        ),
        migrations.AddIndex(
            model_name="servicefact",
            index=models.Index(fields=["ends_at"], name="fact_end"),
        ),
        migrations.AddConstraint(
            model_name="servicefact",
            constraint=models.CheckConstraint(
                condition=models.Q(("ends_at__gte", models.F("starts_at"))), name="fact_has_a_span"
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="servicefact",
            trigger=pgtrigger.compiler.Trigger(
                name="never_deleted",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;",
                    hash="323b636e8937e35f9afbe69d0be8acd9fb3b5e81",
                    operation="DELETE",
                    pgid="pgtrigger_never_deleted_62e84",
                    table="billing_servicefact",
                    when="BEFORE",
                ),
            ),
        ),
    ]
