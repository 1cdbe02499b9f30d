from django.db import migrations

CAUSES = """
    UPDATE billing_case SET cause = CASE WHEN resolution <> 'The cause is gone.' THEN format(
        '%s|%s|%s|%s', facts ->> 'step', facts ->> 'task', facts ->> 'code', facts ->> 'expected')
    END
"""
REMINDERS = """
    UPDATE billing_bill SET remind_at = created_at + interval '72 hours'
    WHERE kind = 'usage' AND paid_at IS NULL AND closed_at IS NULL
"""
STALE_PREPARATIONS = """
    UPDATE billing_bill b SET prepared = NULL FROM billing_attempt a
    WHERE prepared IS NOT NULL AND a.bill_id = b.id AND a.attempt_no = b.attempt_count
        AND a.trigger IN ('checkout', 'make_up', 'recovered')
"""


class Migration(migrations.Migration):
    dependencies = [("billing", "0012_recurring_cases_and_reminders")]

    operations = [
        migrations.RunSQL([CAUSES, REMINDERS, STALE_PREPARATIONS], migrations.RunSQL.noop)
    ]
