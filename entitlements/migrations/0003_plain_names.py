from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("entitlements", "0002_labels")]

    operations = [
        migrations.RenameField("grant", "lingers", "carries_over"),
        # `sql/` installs them as gate_rate and gate_candidate_grants once the migrations have run.
        migrations.RunSQL(
            "DROP FUNCTION IF EXISTS gate_weigh, gate_offers", migrations.RunSQL.noop
        ),
    ]
