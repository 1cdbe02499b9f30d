from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("billing", "0006_statement_entry"),
    ]

    operations = [
        migrations.AddField(
            model_name="difference",
            name="detail_message",
            field=models.JSONField(blank=True, null=True),
        ),
    ]
