"""Holds a statement in a temporary table, where PostgreSQL sets aside the rows that plainly agree.

Only the rest reach Python, so memory does not grow with the statement.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db import connection

from billing.channels.protocol import StatementRow
from billing.models.attempt import OUTSIDE
from billing.reconciliation.days import day_span
from config.core.installation import installation

# A payment recorded this close to midnight may be on the statement of either day.
MIDNIGHT_MARGIN = timedelta(minutes=10)
BATCH = 2000

_CREATE = """
    SET LOCAL work_mem = '128MB';
    SET LOCAL cursor_tuple_fraction = 1;
    CREATE TEMPORARY TABLE statement_row (
        trade_no text COLLATE "C", order_no text COLLATE "C", is_refund boolean,
        refund_no text COLLATE "C", amount bigint, fee bigint
    )
"""
# One pass over both sides keeps the rows that disagree or need a closer look, and the payments
# that the statement lacks. The channel chooses the order number of a charge that it starts.
_SET_ASIDE = """
    CREATE TEMPORARY TABLE statement_rest AS
    SELECT s.*, a.id AS attempt_id
    FROM (
        SELECT trade_no, order_no, is_refund, refund_no, amount,
               count(*) AS times, sum(fee) AS fees
        FROM statement_row GROUP BY 1, 2, 3, 4, 5
    ) s
    FULL JOIN (
        SELECT id, trade_no, amount,
               NOT is_surplus AND paid_at >= %(start)s + %(margin)s
               AND paid_at < %(end)s - %(margin)s AS is_plain
        FROM billing_attempt
        WHERE paid_at >= %(start)s - %(margin)s AND paid_at < %(end)s + %(margin)s
          AND trigger <> ALL(%(outside)s) AND amount > 0
    ) a ON a.trade_no = s.trade_no AND NOT s.is_refund
    WHERE (a.is_plain AND a.amount = s.amount AND s.times = 1) IS NOT TRUE;

    ANALYZE statement_rest;

    CREATE TEMPORARY TABLE statement_unmatched AS
    SELECT s.trade_no, s.order_no, s.is_refund, s.refund_no, s.amount, s.times, s.fees,
           coalesce(by_trade.id, by_order.id) AS attempt_id
    FROM statement_rest s
    LEFT JOIN billing_attempt by_trade ON by_trade.trade_no = s.trade_no AND by_trade.trade_no <> ''
    LEFT JOIN billing_attempt by_order ON by_order.order_no = s.order_no
    WHERE s.trade_no IS NOT NULL
"""
_IS_OURS = "(attempt_id IS NOT NULL OR starts_with(order_no, %(prefix)s))"
_TOTALS = f"""
    SELECT coalesce(sum(times) FILTER (WHERE NOT is_refund), 0),
           coalesce(sum(times * amount) FILTER (WHERE NOT is_refund), 0),
           coalesce(sum(times) FILTER (WHERE is_refund), 0),
           coalesce(sum(times * amount) FILTER (WHERE is_refund), 0),
           coalesce(sum(fee), 0),
           -coalesce(sum(times) FILTER (WHERE times < 0), 0)
    FROM (
        SELECT is_refund, amount, 1 AS times, fee FROM statement_row
        UNION ALL
        SELECT is_refund, amount, -times, -fees::bigint
        FROM statement_unmatched WHERE NOT {_IS_OURS}
    ) ours
"""
_UNMATCHED = f"""
    SELECT trade_no, order_no, is_refund, refund_no, amount, times, fees::bigint, attempt_id
    FROM statement_unmatched WHERE {_IS_OURS} ORDER BY attempt_id, is_refund, trade_no, refund_no
"""
_UNLISTED = "SELECT attempt_id FROM statement_rest WHERE trade_no IS NULL ORDER BY 1"


class UnmatchedRow(NamedTuple):
    """A row of ours that does not plainly agree, and how often the statement lists it."""

    trade_no: str
    order_no: str
    is_refund: bool
    refund_no: str
    amount: int
    times: int
    fees: int
    attempt_id: str | None


@dataclass(frozen=True)
class Totals:
    payment_count: int
    gross: int
    refund_count: int
    refunds: int
    fees: int
    foreign_count: int


class StagedStatement:
    """A statement in temporary tables. Use it inside one transaction, and `drop` it at the end."""

    def __init__(self, movements: Iterable[StatementRow], day: date) -> None:
        start, end = day_span(day)
        self._values: dict[str, Any] = {
            "start": start,
            "end": end,
            "margin": MIDNIGHT_MARGIN,
            "outside": [str(trigger) for trigger in OUTSIDE],
            "prefix": installation().prefix,
        }
        with connection.cursor() as cursor:
            cursor.execute(_CREATE)
            with cursor.copy("COPY statement_row FROM STDIN (FORMAT binary)") as copy:
                copy.set_types(["text", "text", "bool", "text", "int8", "int8"])
                for movement in movements:
                    copy.write_row(movement)
            cursor.execute("ANALYZE statement_row (trade_no)")
            cursor.execute(_SET_ASIDE, self._values)
            cursor.execute(_TOTALS, self._values)
            self.totals = Totals(*map(int, cursor.fetchone()))

    def unmatched_rows(self) -> Iterator[list[UnmatchedRow]]:
        for rows in self._batches(_UNMATCHED):
            yield [UnmatchedRow(*row) for row in rows]

    def unlisted_payments(self) -> Iterator[list[str]]:
        """Ids of attempts paid on the day, or close to it, whose trades the statement lacks."""
        for rows in self._batches(_UNLISTED):
            yield [id for (id,) in rows]

    def drop(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute("DROP TABLE statement_row, statement_rest, statement_unmatched")

    def _batches(self, query: str) -> Iterator[list[Any]]:
        with connection.chunked_cursor() as cursor:
            cursor.execute(query, self._values)
            while rows := cursor.fetchmany(BATCH):
                yield rows
