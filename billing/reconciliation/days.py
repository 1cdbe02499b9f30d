"""A statement's day, which follows its channel's time zone."""

from datetime import date, datetime, time, timedelta

from billing.channels.registry import DEFAULT_CHANNEL, channel_rules


def day_span(day: date) -> tuple[datetime, datetime]:
    start = datetime.combine(day, time.min, channel_rules(DEFAULT_CHANNEL).zone)
    return start, start + timedelta(days=1)


def day_of(moment: datetime) -> date:
    return moment.astimezone(channel_rules(DEFAULT_CHANNEL).zone).date()
