import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.db.migrations.recorder import MigrationRecorder

from config.api.keys import create_api_key
from config.core.installation import require_tables
from config.core.models import ApiKey
from config.jobs.heartbeats import beat
from config.jobs.queues import Queue
from config.server.doctor import run_checks
from tests.hosts import free_port

pytestmark = pytest.mark.django_db


def test_a_key_works_until_it_is_revoked(client, capsys):
    call_command("create_api_key", "prometheus", "--scope", "read")
    secret = capsys.readouterr().out.splitlines()[-1]
    headers = {"Authorization": f"Bearer {secret}"}
    assert secret not in str(list(ApiKey.objects.values()))
    assert client.get("/metrics", headers=headers).status_code == 200
    call_command("revoke_api_key", "prometheus")
    assert client.get("/metrics", headers=headers).status_code == 401
    call_command("list_api_keys")
    assert "read     revoked  prometheus" in capsys.readouterr().out


@pytest.mark.parametrize("name", [" ", "a" * 101, "two\nlines"])
def test_a_bad_key_name_is_refused(name):
    with pytest.raises(CommandError, match=r"^name:"):
        call_command("create_api_key", name)


def test_a_shared_name_revokes_nothing():
    old, _ = create_api_key("app"), create_api_key("app")
    with pytest.raises(CommandError, match="Several"):
        call_command("revoke_api_key", "app")
    call_command("revoke_api_key", old)
    assert ApiKey.objects.filter(revoked_at=None).count() == 1


def test_an_outdated_database_says_what_to_run():
    MigrationRecorder.Migration.objects.filter(app="sessions").delete()
    with pytest.raises(ImproperlyConfigured, match="Run: tideover migrate"):
        require_tables()


class TestDoctor:
    def test_tells_stopped_failing_and_running_queues_apart(self, settings, capsys):
        settings.DOCTOR_CHECKS = ["config.server.doctor.check_workers"]
        beat(Queue.MONEY)
        beat(Queue.DELIVERY, failing=True)
        with pytest.raises(CommandError, match="Faults to fix: 2"):
            call_command("doctor", no_color=True)
        report = capsys.readouterr().out
        assert "ok   Workers, money queue" in report
        assert "FAIL Workers, delivery queue: a task is failing" in report
        assert "FAIL Workers, background queue: not running\n     Run `tideover serve`" in report

    def test_finds_a_mail_server_that_is_down(self, settings):
        settings.DOCTOR_CHECKS = ["config.server.doctor.check_mail"]
        settings.EMAIL_ENABLED = True
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
        [finding] = run_checks()
        assert not finding.ok
        assert "EMAIL_URL" in finding.remedy

    def test_a_check_that_crashes_does_not_hide_the_rest(self, settings):
        settings.DOCTOR_CHECKS = ["os.getenv", "config.server.doctor.check_clock"]
        assert [finding.ok for finding in run_checks()] == [False, True]
