from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("billing", "0005_translated_messages")]

    operations = [migrations.RenameModel("Sighting", "StatementEntry")]
