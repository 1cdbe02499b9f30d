from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0003_queues_and_schedules"),
    ]

    operations = [
        migrations.CreateModel(
            name="LastRun",
            fields=[
                ("id", models.BooleanField(default=True, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Outage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(db_index=True)),
                ("handled", models.BooleanField(default=False)),
            ],
        ),
    ]
