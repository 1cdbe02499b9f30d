import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("billing", "0011_statement_totals"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        pgtrigger.migrations.RemoveTrigger(
            model_name="purchase",
            name="frozen",
        ),
        migrations.RemoveConstraint(
            model_name="case",
            name="one_case_a_cause",
        ),
        migrations.AddField(
            model_name="bill",
            name="remind_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="cause",
            field=models.TextField(blank=True, default="", editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="case",
            name="kind",
            field=models.CharField(
                choices=[
                    ("unknown_payment", "Payment outcome unknown"),
                    ("unmapped_code", "Unclassified error code"),
                    ("risk", "Risk control"),
                    ("invalid_request", "Request refused as wrong"),
                    ("channel_paused", "Channel paused"),
                    ("bad_notification", "Suspect notification"),
                    ("date_ahead", "May be collected elsewhere"),
                    ("agreement_stuck", "Agreement needs attention"),
                    ("refund_failed", "Refund failed"),
                    ("refund_stuck", "Refund unconfirmed"),
                    ("refund_by_hand", "Refund to send by hand"),
                    ("work_failing", "Background work failing"),
                    ("paid_not_fulfilled", "Paid, not delivered"),
                    ("usage_unpaid", "Usage bill unpaid"),
                    ("appeal", "Customer's appeal"),
                    ("complaint", "Complaint"),
                    ("paid_not_recorded", "Paid, not recorded"),
                    ("recorded_not_paid", "Recorded, not paid"),
                    ("amount_mismatch", "Amounts differ"),
                    ("duplicate_payment", "Paid twice"),
                    ("unknown_order", "Unknown order"),
                    ("refund_mismatch", "Refunds differ"),
                    ("paid_not_granted", "Paid, not granted"),
                    ("granted_not_paid", "Granted, not paid"),
                    ("overdue_attempt", "Order open too long"),
                    ("usage_uncovered", "Usage beyond the balance"),
                ],
                max_length=30,
                verbose_name="kind",
            ),
        ),
        migrations.AlterField(
            model_name="difference",
            name="kind",
            field=models.CharField(
                choices=[
                    ("unknown_payment", "Payment outcome unknown"),
                    ("unmapped_code", "Unclassified error code"),
                    ("risk", "Risk control"),
                    ("invalid_request", "Request refused as wrong"),
                    ("channel_paused", "Channel paused"),
                    ("bad_notification", "Suspect notification"),
                    ("date_ahead", "May be collected elsewhere"),
                    ("agreement_stuck", "Agreement needs attention"),
                    ("refund_failed", "Refund failed"),
                    ("refund_stuck", "Refund unconfirmed"),
                    ("refund_by_hand", "Refund to send by hand"),
                    ("work_failing", "Background work failing"),
                    ("paid_not_fulfilled", "Paid, not delivered"),
                    ("usage_unpaid", "Usage bill unpaid"),
                    ("appeal", "Customer's appeal"),
                    ("complaint", "Complaint"),
                    ("paid_not_recorded", "Paid, not recorded"),
                    ("recorded_not_paid", "Recorded, not paid"),
                    ("amount_mismatch", "Amounts differ"),
                    ("duplicate_payment", "Paid twice"),
                    ("unknown_order", "Unknown order"),
                    ("refund_mismatch", "Refunds differ"),
                    ("paid_not_granted", "Paid, not granted"),
                    ("granted_not_paid", "Granted, not paid"),
                    ("overdue_attempt", "Order open too long"),
                    ("usage_uncovered", "Usage beyond the balance"),
                ],
                max_length=30,
                verbose_name="kind",
            ),
        ),
        migrations.AddIndex(
            model_name="bill",
            index=models.Index(
                condition=models.Q(("remind_at__isnull", False)),
                fields=["remind_at"],
                name="bill_reminder_due",
            ),
        ),
        migrations.AddIndex(
            model_name="purchase",
            index=models.Index(
                condition=models.Q(
                    ("status__in", ("reserved", "needs_approval", "awaiting_payment"))
                ),
                fields=["agent"],
                name="purchase_unpaid",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="purchase",
            trigger=pgtrigger.compiler.Trigger(
                name="frozen",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."agent_id" IS DISTINCT FROM (NEW."agent_id") OR OLD."customer_id" IS DISTINCT FROM (NEW."customer_id") OR OLD."merchant" IS DISTINCT FROM (NEW."merchant") OR OLD."purpose" IS DISTINCT FROM (NEW."purpose") OR OLD."currency" IS DISTINCT FROM (NEW."currency") OR OLD."estimate" IS DISTINCT FROM (NEW."estimate"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="8af4bf7e5ef754f52249c7a471574f965cf0feb4",
                    operation="UPDATE",
                    pgid="pgtrigger_frozen_c8020",
                    table="billing_purchase",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(
                fields=("subject", "kind", "cause"), name="one_case_a_cause"
            ),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "open")),
                fields=("subject", "kind"),
                name="one_open_case",
            ),
        ),
    ]
