from django.db import migrations

from config.db.operations import AlterLabels


class Migration(migrations.Migration):
    dependencies = [("sandbox", "0001_initial")]

    operations = [
        migrations.AlterModelOptions(
            "fault", {"verbose_name": "fault", "verbose_name_plural": "clock and faults"}
        ),
        AlterLabels(
            "fault",
            {
                "code": "code",
                "customer": "customer",
                "delay_seconds": "delay (seconds)",
                "id": "ID",
                "kind": "kind",
                "method": "API method",
                "times": "times",
            },
            choices={
                "kind": [
                    ("decline", "Decline with the code"),
                    ("unreachable", "Refuse the connection"),
                    ("lose_request", "Lose the request"),
                    ("pending", "Leave it pending"),
                    ("stall", "Stall until we time out"),
                    ("deliver_late", "Take the request late"),
                    ("lose_reply", "Charge, then lose the reply"),
                    ("server_error", "Charge, then give an HTTP error"),
                    ("system_error", "Charge, then give a system error"),
                    ("garbled", "Charge, then garble the reply"),
                    ("bad_signature", "Bad signature"),
                    ("unsigned", "No signature"),
                    ("drop_notification", "Drop the notification"),
                    ("delay_notification", "Delay the notification"),
                    ("repeat_notification", "Repeat the notification"),
                    ("reorder_notification", "Reorder notifications"),
                ]
            },
        ),
    ]
