"""Cohorts of subscribers who renew twice, a few of them with trouble."""

from datetime import datetime, timedelta
from functools import partial

from dateutil.relativedelta import relativedelta

from billing.models import Bill, BillStatus
from billing.sandbox import controls
from billing.sandbox.demo import troubles
from billing.sandbox.demo.samples.catalog import PLANS
from billing.sandbox.demo.stage import Stage
from billing.sandbox.demo.troubles import Trouble
from billing.sandbox.gateway import wire

COHORT_SIZE = 75
MONTH = relativedelta(months=1)
# Each cohort's second renewal, from the present. An unpaid one leaves its customer suspended,
# restricted, in grace, or with a charge still to come.
SECOND_RENEWALS = (timedelta(days=-5), timedelta(hours=-36), timedelta(hours=-6), timedelta(days=3))
# Trouble starts after the bill is issued and before it is first charged.
TROUBLE_LEAD = timedelta(days=6)
PAYS_AFTER = timedelta(hours=3)


def script(stage: Stage) -> None:
    for index, offset in enumerate(SECOND_RENEWALS):
        start = stage.end + offset - 2 * MONTH
        stage.at(start, partial(_start_cohort, stage, start, index))


def _start_cohort(stage: Stage, start: datetime, index: int) -> None:
    customers = stage.add_customers(COHORT_SIZE)
    stage.post_all("/subscriptions", [_adoption(stage, customer, start) for customer in customers])
    stage.subscribers += customers
    unlucky = iter(stage.random.sample(customers, len(customers)))
    renewals = (start + MONTH, start + 2 * MONTH)
    for renewal in renewals:
        stage.at(renewal - TROUBLE_LEAD, partial(_charge_together, stage, customers))
    for number, trouble in enumerate(troubles.PASSING):
        # Spread over the renewals that are already past, so that each runs its course.
        if number % (len(SECOND_RENEWALS) - 1) == index:
            _plan(stage, trouble, next(unlucky), renewals[number % 2])
    for number, trouble in enumerate(troubles.LASTING):
        if number == 0 or number % (len(SECOND_RENEWALS) - 1) == index:
            _plan(stage, trouble, next(unlucky), renewals[1])
    if index == 0:
        stage.at(renewals[1] - TROUBLE_LEAD, partial(_close_midway, stage, next(unlucky)))


def _charge_together(stage: Stage, customers: list[str]) -> None:
    """First charges are spread over a morning. Stopping at each would take most of a minute."""
    bills = Bill.objects.filter(customer__in=customers, status=BillStatus.INIT)
    if times := sorted(filter(None, bills.values_list("next_retry_at", flat=True))):
        stage.at(times[0] - timedelta(seconds=1), partial(stage.skip_to, times[-1]))


def _adoption(stage: Stage, customer: str, start: datetime) -> dict[str, object]:
    return {
        "customer": customer,
        "plan": stage.random.choices([plan[0] for plan in PLANS], weights=(3, 5, 2))[0],
        "current_period_start": start.isoformat(),
        "current_period_end": (start + MONTH).isoformat(),
        "agreement": {"channel": "alipay", "agreement_no": wire.serial(start, 20, customer)},
    }


def _plan(stage: Stage, trouble: Trouble, customer: str, renewal: datetime) -> None:
    stage.at(renewal - TROUBLE_LEAD, partial(trouble.begin, customer))
    if trouble.pays_by_link:
        stage.at(renewal + PAYS_AFTER, partial(troubles.pay_by_link, stage, customer))


def _close_midway(stage: Stage, customer: str) -> None:
    """The charge hangs, and someone closes its trade in Alipay."""
    controls.inject(customer, "pending", delay_seconds=3600)
    charged_at = datetime.fromisoformat(stage.latest_bill(customer)["next_retry_at"])
    stage.at(charged_at, partial(troubles.close_waiting_trades, customer))
