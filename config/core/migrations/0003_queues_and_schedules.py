from django.db import migrations

HOURLY = ("delete_old_replies", "delete_old_failures", "delete_expired_sessions")


def add_schedules(apps, schema_editor):
    for name in HOURLY:
        apps.get_model("django_q", "Schedule").objects.create(
            name=name,
            func=f"config.core.tasks.{name}",
            schedule_type="H",
            cluster="background",
        )


def remove_schedules(apps, schema_editor):
    apps.get_model("django_q", "Schedule").objects.filter(name__in=HOURLY).delete()


class Migration(migrations.Migration):
    dependencies = [("core", "0002_labels"), ("django_q", "0018_task_success_index")]

    operations = [
        migrations.RenameField("heartbeat", "lane", "queue"),
        migrations.RunPython(add_schedules, remove_schedules),
    ]
