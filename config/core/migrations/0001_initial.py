import django.utils.timezone
from django.db import migrations, models

import config.core.ids
import config.core.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    config.core.ids.KeyField(
                        db_collation="C",
                        default=config.core.ids.IdFactory("key"),
                        editable=False,
                        max_length=255,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "digest",
                    config.core.ids.KeyField(
                        db_collation="C", editable=False, max_length=255, unique=True
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("all", "All"),
                            ("billing", "Billing"),
                            ("gate", "Gate"),
                            ("read", "Read"),
                            ("agent", "Agent"),
                        ],
                        default="all",
                        max_length=10,
                    ),
                ),
                ("subject", config.core.ids.KeyField(blank=True, db_collation="C", max_length=255)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                (
                    "lane",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("beat_at", models.DateTimeField()),
                ("failing", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                ("id", models.BooleanField(default=True, primary_key=True, serialize=False)),
                ("mode", models.CharField(max_length=10)),
                (
                    "prefix",
                    models.CharField(default=config.core.models.random_prefix, max_length=8),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredReply",
            fields=[
                (
                    "key",
                    config.core.ids.KeyField(
                        db_collation="C", max_length=600, primary_key=True, serialize=False
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64)),
                ("status", models.PositiveSmallIntegerField()),
                ("body", models.TextField()),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TestClock",
            fields=[
                ("id", models.BooleanField(default=True, primary_key=True, serialize=False)),
                ("reading", models.DateTimeField()),
                ("set_at", models.DateTimeField()),
                ("ticking", models.BooleanField(default=False)),
            ],
        ),
    ]
