from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("billing", "0009_facts_from_grants")]

    operations = [
        migrations.RemoveField("bill", "upgraded_from"),
        migrations.DeleteModel("MeteredPeriod"),
    ]
