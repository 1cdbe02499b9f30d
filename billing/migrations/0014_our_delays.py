import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

# A bill that already awaits its customer keeps its deadlines, and a planned notice its length.
KEEP_PROMISES = """
    UPDATE billing_subscription s SET asked_at = paid_through
    WHERE hold = '' AND EXISTS (
        SELECT FROM billing_bill b
        WHERE b.subscription_id = s.id AND kind = 'period' AND paid_at IS NULL AND closed_at IS NULL
            AND NOT window_missed
            AND (status IN ('action_required', 'failed') OR EXISTS (
                SELECT FROM billing_attempt a
                WHERE a.bill_id = b.id AND bill_status_before IN ('action_required', 'failed'))));
    UPDATE billing_subscription s SET planned_notice_days = coalesce(
        (SELECT notice_days FROM billing_collectionpolicy
         WHERE plan_id = s.renewal_plan_id OR plan_id IS NULL ORDER BY plan_id NULLS LAST LIMIT 1),
        5)
    WHERE renew_at IS NOT NULL;
"""


class Migration(migrations.Migration):
    dependencies = [
        ("billing", "0013_causes_and_reminder_times"),
    ]

    operations = [
        migrations.AddField(
            model_name="paidrequest",
            name="honour_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="subscription",
            name="asked_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="subscription",
            name="planned_notice_days",
            field=models.PositiveSmallIntegerField(blank=True, null=True),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="collectionpolicy",
            trigger=pgtrigger.compiler.Trigger(
                name="replan_renewals",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    IF (OLD.notice_days, OLD.lead_days, OLD.hold_days)\n        IS DISTINCT FROM (NEW.notice_days, NEW.lead_days, NEW.hold_days) THEN\n        UPDATE billing_subscription SET next_action_at = least(next_action_at, business_time(now()))\n        WHERE id IN (\n            SELECT id FROM billing_subscription\n            WHERE renew_at IS NOT NULL\n                AND renewal_plan_id = coalesce(NEW.plan_id, OLD.plan_id, renewal_plan_id)\n            ORDER BY id FOR NO KEY UPDATE);\n    END IF;\n    RETURN NULL;\n",
                    hash="765c5c02629ee5e62db38ff627b8c5b0c9280d84",
                    operation="INSERT OR UPDATE OR DELETE",
                    pgid="pgtrigger_replan_renewals_897bc",
                    table="billing_collectionpolicy",
                    when="AFTER",
                ),
            ),
        ),
        migrations.RunSQL(KEEP_PROMISES, migrations.RunSQL.noop),
    ]
