"""Our tables go back to a backup while the gateway's, like Alipay's, do not."""

import subprocess
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection

from billing.models import Pause
from billing.sandbox import controls
from config.db.postgres import find_binaries
from tests.billing.shop import FUNDS, at

pytestmark = pytest.mark.django_db(transaction=True)
OURS = ("billing", "entitlements", "notifications")


def run(program, *arguments):
    database = connection.settings_dict
    names = {"PGHOST": "HOST", "PGPORT": "PORT", "PGUSER": "USER", "PGPASSWORD": "PASSWORD"}
    environment = {name: str(database[key]) for name, key in names.items() if database[key]}
    command = [find_binaries() / program, "--dbname", database["NAME"], *arguments]
    subprocess.run(command, env=environment, check=True)


@pytest.fixture
def backup(tmp_path):
    """Takes a backup, and returns the function that restores it."""

    def take():
        path = tmp_path / "backup"
        run("pg_dump", "--data-only", "-Fc", "-f", path, *(f"--table={app}_*" for app in OURS))
        return lambda: restore(path)

    def restore(path):
        tables = [name for name in connection.introspection.table_names() if name.startswith(OURS)]
        with connection.cursor() as cursor:
            cursor.execute(f"TRUNCATE {', '.join(tables)}")
        run("pg_restore", "--single-transaction", path)
        call_command("after_restore", stdout=StringIO())

    return take


def test_nobody_is_charged_again_or_wrongly_refunded_after_an_old_backup(shop, backup):
    controls.behave(enforces_window=False, refusal_leaves_trade=False)
    customers = ["first_try", "second_try", "cancelled", "never_paid"]
    for customer in customers:
        shop.adopt(customer)
    shop.adopt("by_link", agreement=False)
    shop.start("checkout")
    controls.decline("second_try", FUNDS)
    controls.decline("never_paid", FUNDS, times=None)
    restore = backup()

    shop.pay_by_link("checkout")
    shop.until("02-09 13:00")
    shop.pay("by_link")
    shop.wait(minutes=20)
    shop.pay_by_link("by_link")
    shop.post(f"subscriptions/{shop.subscription('cancelled').id}/cancel")
    shop.until("02-09 15:00")
    before = controls.money()
    restore()

    assert shop.pay("checkout")["result"] == "confirming"
    controls.start_outage()
    shop.wait(minutes=30)
    assert Pause.objects.get().lifted_at is None
    controls.end_outage()
    shop.until("02-10 12:00")

    assert Pause.objects.get().lifted_at
    assert controls.money() == before
    for customer in ("first_try", "second_try", "by_link"):
        assert shop.subscription(customer).paid_through == at("03-10 14:00")
    assert (shop.bill("cancelled").status, shop.tier("checkout")) == ("refunded", "active")
    assert shop.cases() == []

    shop.until("03-10 00:00")
    assert [shop.net(customer) for customer in customers] == [10000, 10000, 0, 0]


def test_a_restore_with_nothing_owed_does_not_stay_paused(shop, backup):
    shop.adopt()
    backup()()
    assert Pause.objects.get().lifted_at
