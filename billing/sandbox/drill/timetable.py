"""The times of day at which the drill's clock stops. Work waits for the next, and so batches."""

from datetime import datetime, timedelta

from billing.sandbox.gateway import wire

# From midnight in Beijing. The last morning slot is at 11:00; the stops after it fall either side
# of a link's and a charge's expiry, and of the margin after each.
STOPS = [
    timedelta(hours=hours, minutes=minutes)
    for hours, minutes in [
        (11, 0),
        (11, 1),
        (11, 6),
        (11, 16),
        (11, 22),
        (11, 45),
        (14, 0),
        (21, 50),
    ]
]
DAY = timedelta(days=1)


def next_stop(after: datetime, not_before: datetime) -> datetime:
    midnight = wire.midnight(wire.day_of(max(after, not_before)))
    stops = (day + offset for day in (midnight, midnight + DAY) for offset in STOPS)
    return next(stop for stop in stops if stop > after and stop >= not_before)
