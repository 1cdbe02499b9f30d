from django.db import migrations

from config.db.operations import AlterLabels


class Migration(migrations.Migration):
    dependencies = [("entitlements", "0001_initial")]

    operations = [
        migrations.AlterModelOptions(
            "grant", {"verbose_name": "grant", "verbose_name_plural": "quota grants"}
        ),
        migrations.AlterModelOptions(
            "reservation", {"verbose_name": "reservation", "verbose_name_plural": "reservations"}
        ),
        migrations.AlterModelOptions(
            "resource", {"verbose_name": "resource", "verbose_name_plural": "models and tools"}
        ),
        migrations.AlterModelOptions(
            "tierpolicy", {"verbose_name": "tier policy", "verbose_name_plural": "tier policies"}
        ),
        migrations.AlterModelOptions(
            "usageentry", {"verbose_name": "usage entry", "verbose_name_plural": "usage"}
        ),
        AlterLabels(
            "grant",
            {
                "account": "customer",
                "created_at": "time",
                "ends_at": "ends",
                "held": "held",
                "id": "ID",
                "kind": "kind",
                "meter": "meter",
                "quantity": "quantity",
                "refill": "quota refills",
                "source": "source",
                "starts_at": "starts",
                "subscription_id": "subscription",
                "used": "used",
                "withdrawn_at": "withdrawn",
            },
            choices={
                "kind": [
                    ("period", "Subscription period"),
                    ("upgrade", "Upgrade"),
                    ("extension", "Postponement"),
                    ("trial", "Trial"),
                    ("goodwill", "Goodwill"),
                    ("pack", "Pack"),
                    ("refill", "Refill"),
                    ("overage", "Overage"),
                ]
            },
        ),
        AlterLabels(
            "reservation",
            {
                "account": "customer",
                "created_at": "time",
                "ended_at": "ended",
                "expires_at": "expires",
                "id": "ID",
                "quantity": "quantity",
                "resource": "model or tool",
                "settled_quantity": "settled quantity",
                "status": "status",
                "tier": "tier",
                "would_refuse": "would be refused for",
            },
        ),
        AlterLabels(
            "resource",
            {
                "cache_write_rate": "units per cache-write token",
                "cached_cost": "cost of a million cached tokens (fen)",
                "cached_rate": "units per cached token",
                "code": "code",
                "cost_class": "cost class",
                "created_at": "time",
                "input_cost": "cost of a million input tokens (fen)",
                "input_rate": "units per input token",
                "low_balance_percent": "low balance below (%)",
                "meter": "meter",
                "output_cost": "cost of a million output tokens (fen)",
                "output_rate": "units per output token",
                "tool_call_rate": "units per tool call",
                "unit": "unit",
                "observe_only": "observe only",
                "unit_cost": "cost of a million images or calls (fen)",
                "unit_rate": "units per image or call",
            },
        ),
        AlterLabels(
            "tierpolicy",
            {
                "active_batch_allowed": "active: batch work allowed",
                "active_concurrent_tasks": "active: concurrent tasks",
                "active_high_cost_calls_per_day": "active: high-cost calls a day",
                "active_low_cost_calls_per_day": "active: low-cost calls a day",
                "cohort": "cohort",
                "grace_batch_allowed": "grace: batch work allowed",
                "grace_concurrent_tasks": "grace: concurrent tasks",
                "grace_high_cost_calls_per_day": "grace: high-cost calls a day",
                "grace_low_cost_calls_per_day": "grace: low-cost calls a day",
                "id": "ID",
                "plan_code": "plan",
                "ramp_first_tasks": "after suspension: first concurrency",
                "ramp_step_seconds": "after suspension: doubles every (seconds)",
                "ramp_steps": "after suspension: doublings",
                "restricted_after_hours": "restricted after (hours)",
                "restricted_batch_allowed": "restricted: batch work allowed",
                "restricted_concurrent_tasks": "restricted: concurrent tasks",
                "restricted_high_cost_calls_per_day": "restricted: high-cost calls a day",
                "restricted_low_cost_calls_per_day": "restricted: low-cost calls a day",
                "suspended_after_hours": "suspended after (hours)",
                "terminated_after_hours": "terminated after (hours)",
            },
        ),
        AlterLabels(
            "usageentry",
            {
                "account": "customer",
                "billable": "to be billed",
                "cache_write_tokens": "cache-write tokens",
                "cached_tokens": "cached tokens",
                "calls": "calls",
                "covered": "prepaid",
                "id": "ID",
                "images": "images",
                "input_tokens": "input tokens",
                "meter": "meter",
                "occurred_at": "time",
                "output_tokens": "output tokens",
                "period_start": "period start",
                "provider_cost": "provider's cost (fen)",
                "provider_request_id": "provider's request id",
                "quantity": "quantity",
                "reasoning_tokens": "reasoning tokens",
                "resource": "model or tool",
                "subscription_id": "subscription",
                "tier": "tier",
                "tool_calls": "tool calls",
                "uncovered": "beyond the balance",
            },
        ),
    ]
