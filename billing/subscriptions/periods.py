"""The calendar. Periods include their start, exclude their end, and follow the merchant's zone."""

from datetime import UTC, date, datetime, timedelta

from dateutil.relativedelta import relativedelta
from django.utils import timezone

from billing.channels.protocol import Rules
from billing.collection import timing
from billing.models import CollectionPolicy, Interval

Cycle = tuple[str, int]


def local(moment: datetime) -> datetime:
    return moment.astimezone(timezone.get_default_timezone())


def add_days(moment: datetime, days: int) -> datetime:
    """The same time on the merchant's clock, whatever daylight saving does."""
    return (local(moment) + timedelta(days=days)).astimezone(UTC)


def _add_months(anchor: datetime, months: int) -> datetime:
    return (local(anchor) + relativedelta(months=months)).astimezone(UTC)


def _months_between(anchor: datetime, moment: datetime) -> int:
    first, last = local(anchor), local(moment)
    return (last.year - first.year) * 12 + last.month - first.month


def anchor_for(anchor: datetime, start: datetime) -> datetime:
    """The anchor holds while periods start on its monthly dates. Otherwise the start takes over."""
    return anchor if _add_months(anchor, _months_between(anchor, start)) == start else start


def period_end(anchor: datetime, start: datetime, cycle: Cycle) -> datetime:
    interval, count = cycle
    if interval == Interval.DAY:
        return add_days(start, count)
    anchor = anchor_for(anchor, start)
    months = count * (12 if interval == Interval.YEAR else 1)
    return _add_months(anchor, _months_between(anchor, start) + months)


def can_charge(cycle: Cycle, amount: int, rules: Rules) -> bool:
    """Whether we could collect this price under an agreement."""
    shortest, longest = rules.cycles.get(cycle[0], (1, 0))
    within_ceiling = rules.charge_ceiling is None or amount <= rules.charge_ceiling
    fits = shortest <= cycle[1] <= longest and within_ceiling
    return fits and amount > 0 and not rules.charges_itself


def due_date(paid_through: datetime, cycle: Cycle, rules: Rules) -> date:
    day = timing.channel_date(paid_through, rules)
    if cycle[0] == Interval.DAY:
        return day
    return day.replace(day=min(day.day, rules.last_monthly_due_day))


def following_due_date(due: date, cycle: Cycle) -> date:
    """Where the channel moves its date after a successful charge."""
    interval, count = cycle
    return due + (relativedelta(days=count) if interval == "day" else relativedelta(months=count))


def _lead(policy: CollectionPolicy, rules: Rules) -> timedelta:
    return timedelta(days=min(policy.lead_days, rules.window_days))


def issue_time(due: date, policy: CollectionPolicy, rules: Rules) -> datetime:
    return timing.opening(due - _lead(policy, rules) - timedelta(days=policy.notice_days), rules)


def first_charge(
    due: date, not_before: datetime, seed: str, policy: CollectionPolicy, rules: Rules
) -> datetime | None:
    """None if the window is over by `not_before`."""
    usual = timing.morning_slot(due - _lead(policy, rules), seed, rules)
    at = timing.within_hours(max(usual, timing.round_up(not_before, timing.SLOT)), rules)
    return at if at <= timing.closing(due, rules) else None


def postponed_end(
    end: datetime, now: datetime, cycle: Cycle, policy: CollectionPolicy, rules: Rules
) -> datetime:
    """The first later end that leaves room for the whole notice and the whole window."""
    days_short = (timing.channel_date(now, rules) - timing.channel_date(end, rules)).days
    later = add_days(end, max(days_short, 0) + 1)
    while True:
        due = due_date(later, cycle, rules)
        if issue_time(due, policy, rules) >= now - timing.DAY / 2:
            return later
        later = add_days(later, 1)
