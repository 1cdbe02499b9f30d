from django.db import migrations

from config.db.operations import AlterLabels


class Migration(migrations.Migration):
    dependencies = [("core", "0001_initial")]

    operations = [
        migrations.AlterModelOptions(
            "apikey", {"verbose_name": "API key", "verbose_name_plural": "API keys"}
        ),
        AlterLabels(
            "apikey",
            {
                "created_at": "time",
                "id": "ID",
                "name": "name",
                "revoked_at": "revoked",
                "scope": "scope",
                "subject": "about",
            },
            choices={
                "scope": [
                    ("all", "Everything"),
                    ("billing", "Billing calls"),
                    ("gate", "Gate calls"),
                    ("read", "Read only"),
                    ("agent", "One agent"),
                ]
            },
        ),
    ]
