from django.db import migrations

from config.db.operations import AlterLabels
from notifications.models.notice import kind_choices

STATUSES = [("pending", "Queued"), ("sent", "Sent"), ("skipped", "Skipped"), ("failed", "Failed")]


class Migration(migrations.Migration):
    dependencies = [("notifications", "0001_initial")]

    operations = [
        migrations.AlterModelOptions(
            "alert", {"verbose_name": "alert", "verbose_name_plural": "staff alerts"}
        ),
        migrations.AlterModelOptions(
            "delivery", {"verbose_name": "delivery", "verbose_name_plural": "deliveries"}
        ),
        migrations.AlterModelOptions(
            "eventrecord", {"verbose_name": "event", "verbose_name_plural": "events"}
        ),
        migrations.AlterModelOptions(
            "noticerecord", {"verbose_name": "notice", "verbose_name_plural": "customer notices"}
        ),
        migrations.AlterModelOptions(
            "recipient",
            {"verbose_name": "contact details", "verbose_name_plural": "contact details"},
        ),
        migrations.AlterModelOptions(
            "webhookattempt",
            {
                "ordering": ["id"],
                "verbose_name": "webhook attempt",
                "verbose_name_plural": "webhook attempts",
            },
        ),
        migrations.AlterModelOptions(
            "webhookdelivery",
            {"verbose_name": "webhook delivery", "verbose_name_plural": "webhook log"},
        ),
        migrations.AlterModelOptions(
            "webhookendpoint",
            {"verbose_name": "webhook endpoint", "verbose_name_plural": "webhook endpoints"},
        ),
        migrations.AlterModelOptions(
            "wording", {"verbose_name": "wording", "verbose_name_plural": "notice wording"}
        ),
        AlterLabels(
            "alert", {"body": "body", "created_at": "time", "id": "ID", "subject": "about"}
        ),
        AlterLabels(
            "delivery",
            {
                "address": "address",
                "alert": "alert",
                "attempt_count": "tries",
                "created_at": "time",
                "detail": "details",
                "id": "ID",
                "is_copy": "copy to a billing contact",
                "next_attempt_at": "next try",
                "notice": "notice",
                "sent_at": "sent",
                "status": "status",
                "transport": "route",
            },
            choices={"status": STATUSES},
        ),
        AlterLabels(
            "eventrecord",
            {
                "created_at": "time",
                "customer_id": "customer",
                "data": "data",
                "id": "ID",
                "type": "event",
            },
        ),
        AlterLabels(
            "noticerecord",
            {
                "body": "body",
                "created_at": "time",
                "id": "ID",
                "kind": "kind",
                "posted_at": "reached the inbox",
                "recipient": "customer",
                "subject_id": "about",
                "title": "title",
                "withdrawn_at": "withdrawn",
            },
            choices={"kind": kind_choices},
        ),
        AlterLabels(
            "recipient",
            {
                "billing_contacts": "billing contacts",
                "email": "email",
                "email_consent": "accepts email",
                "erased_at": "erased",
                "id": "ID",
                "locale": "language",
                "name": "name",
                "phone": "phone",
                "sms_consent": "accepts SMS",
            },
        ),
        AlterLabels(
            "webhookattempt",
            {
                "created_at": "time",
                "delivery": "webhook delivery",
                "duration_ms": "duration (ms)",
                "error": "error",
                "status_code": "HTTP status",
            },
        ),
        AlterLabels(
            "webhookdelivery",
            {
                "attempt_count": "tries",
                "created_at": "time",
                "detail": "details",
                "endpoint": "endpoint",
                "event": "event",
                "id": "ID",
                "next_attempt_at": "next try",
                "sent_at": "sent",
                "status": "status",
            },
            choices={"status": STATUSES},
        ),
        AlterLabels(
            "webhookendpoint",
            {
                "created_at": "time",
                "description": "description",
                "enabled": "enabled",
                "event_types": "events",
                "id": "ID",
                "url": "address",
            },
        ),
        AlterLabels(
            "wording",
            {
                "body": "body",
                "kind": "kind",
                "locale": "language",
                "sms_template_code": "SMS template code",
                "sms_text": "SMS text",
                "title": "title",
            },
        ),
    ]
