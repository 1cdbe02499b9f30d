from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("billing", "0001_initial")]

    operations = [
        migrations.RemoveIndex("bill", "bill_follow_up_due"),
        migrations.RenameField("bill", "follow_up_at", "fulfilment_due_at"),
        migrations.RenameField("bill", "follow_up_tries", "fulfilment_tries"),
        migrations.AddIndex(
            "bill",
            models.Index(
                fields=["fulfilment_due_at"],
                name="bill_fulfilment_due",
                condition=models.Q(fulfilment_due_at__isnull=False),
            ),
        ),
    ]
