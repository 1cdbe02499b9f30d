import pytest

from billing.sandbox import controls
from config.core import clock
from config.jobs import inline
from config.jobs.queues import Queue
from tests.billing.commands import command
from tests.billing.reconciliation.statements import DAY, Line, gbk_csv
from tests.billing.shop import Shop, at


class Books(Shop):
    """A shop whose promises are broken on purpose, so they are not verified afterwards."""

    def __init__(self, api, folder):
        super().__init__(api)
        self.path = folder / "statement.csv"

    def jump(self, moment):
        """Moves the clock while no work is done."""
        clock.set_test_clock(at(moment))

    def link(self, customer):
        self.start(customer)
        return self.pay(customer)["url"]

    def sale(self, customer, *, heard=True):
        """A first payment. Returns its line on the statement."""
        if not heard:
            controls.inject(customer, "drop_notification", method="*", times=None)
        trade = controls.pay_link(self.link(customer))
        if heard:
            inline.run_due(Queue.MONEY)
            inline.run_due(Queue.DELIVERY)
            inline.run_due(Queue.MONEY)
        return Line(trade.trade_no, trade.order_no)

    def reconcile(self, lines=None, *options, day=DAY):
        """The exit status, and each difference's kind and whether it was repaired."""
        if lines is not None:
            self.path.write_bytes(lines if isinstance(lines, bytes) else gbk_csv(lines, day))
            options = ("--file", self.path, *options)
        status, self.report = command("reconcile", "--date", day, *options)
        found = self.report.get("differences", [])
        return status, sorted((each["kind"], each["repaired"]) for each in found)


@pytest.fixture
def books(api, tmp_path):
    return Books(api, tmp_path)
