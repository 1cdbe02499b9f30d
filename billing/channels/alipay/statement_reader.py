"""Reads Alipay's daily trade statement, and checks it against its own heading and footer."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache, partial
from operator import itemgetter
from typing import IO

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from billing.channels.alipay.values import BEIJING
from billing.channels.protocol import StatementRow
from billing.sheets import cells
from billing.sheets.cells import InvalidValue
from billing.sheets.reading import MEGABYTE, Layout, Line, UnreadableFile, read_lines
from config.core.messages import Message
from config.core.money import to_major

LAYOUT = Layout(
    header_pattern=re.compile("支付宝交易号"),
    no_header=_(
        "This is not Alipay's trade statement: no row names the column 支付宝交易号. "
        "Use the 业务明细 file, not its summary (汇总) or the account statement (账务明细)."
    ),
    max_bytes=2048 * MEGABYTE,
    encodings=["utf_8", "gb18030", "utf_16"],
    sample_bytes=64 * 1024,
    # Alipay does not escape quotation marks in a product's name.
    strict_quotes=False,
)
COLUMNS = (
    *("支付宝交易号", "商户订单号", "业务类型", "完成时间"),
    *("订单金额(元)", "商家实收(元)", "退款批次号/请求号", "服务费(元)"),
)
PRODUCT_NAME = "商品名称"
IS_REFUND = {"交易": False, "退款": True}
MAX_ID_LENGTH = 255
# Fifteen digits of a long number, then nothing but zeros.
_ZEROED = re.compile(r"\d{15}0{9,}")
_ACCOUNT = re.compile(r"账号:\s*\[(\d+)")
_DATE = re.compile(r"(\d{4})年(\d\d)月(\d\d)日")
_FOOTER = re.compile(r"#(交易|退款)合计:\s*(\d{1,12})笔\D*?共(-?[\d,.]+)元")


@dataclass
class Tally:
    count: int = 0
    received: int = 0

    def describe(self) -> Message:
        amount = to_major(self.received)
        return Message(_("%(count)s worth %(amount)s"), count=self.count, amount=amount)


class AlipayStatementReader:
    def __init__(self, file: IO[bytes], day: date) -> None:
        self.file = file
        self.day = day
        self.account = ""
        self.own_account: str = settings.ALIPAY_SELLER_ID
        self._counted = (Tally(), Tally())
        self._footer: dict[str, Tally] = {}
        self._check_time = lru_cache(100_000)(partial(_check_time, day))

    def __iter__(self) -> Iterator[StatementRow]:
        lines = read_lines(self.file, LAYOUT)
        header = self._read_heading(lines)
        pick = itemgetter(*map(header.index, COLUMNS))
        for number, row in lines:
            try:
                yield self._row(*pick(row))
            except (ValueError, IndexError):
                yield from self._unusual(number, row, header, lines)
        self._check_footer()

    def _read_heading(self, lines: Iterator[Line]) -> list[str]:
        for _line, row in lines:
            header = [cells.normalize(cell).lstrip("\ufeff") for cell in row]
            if COLUMNS[0] in header:
                if missing := [name for name in COLUMNS if name not in header]:
                    raise UnreadableFile(
                        _("The statement lacks the column %(names)s."),
                        {"names": ", ".join(missing)},
                    )
                return header
            text = ",".join(header)
            if account := _ACCOUNT.search(text):
                self.account = account[1]
            if "起始日期" in text:
                self._check_dates(["-".join(parts) for parts in _DATE.findall(text)])
        raise UnreadableFile(LAYOUT.no_header)

    def _check_dates(self, dates: list[str]) -> None:
        if dates and dates[0] != str(self.day):
            raise UnreadableFile(
                _("Wrong day: this statement is for %(stated)s, not %(day)s."),
                {"stated": dates[0], "day": self.day},
            )
        if dates and dates[-1] > str(self.day + timedelta(days=1)):
            raise UnreadableFile(
                _("This statement runs until %(day)s. Give one day's."), {"day": dates[-1]}
            )

    def _row(
        self,
        trade_no: str,
        order_no: str,
        kind: str,
        finished: str,
        amount: str,
        received: str,
        refund_no: str,
        fee: str,
    ) -> StatementRow:
        is_refund = IS_REFUND.get(kind.strip())
        if is_refund is None:
            raise InvalidValue(
                _("业务类型 %(kind)s is neither 交易 nor 退款"), {"kind": repr(kind.strip()[:40])}
            )
        trade_no = _identifier(trade_no)
        if not trade_no:
            raise InvalidValue(_("支付宝交易号 is empty"))
        if trade_no.endswith("000000000") and _ZEROED.fullmatch(trade_no):
            raise _rounded(trade_no)
        self._check_time(finished)
        fen, received_fen = _fen(amount), _fen(received)
        if not amount.strip() or (fen < 0 and not is_refund):
            raise InvalidValue(
                _("订单金额 %(amount)s is not a possible amount"), {"amount": repr(amount.strip())}
            )
        refund_no = _identifier(refund_no) if is_refund else ""
        parsed = trade_no, _identifier(order_no), is_refund, refund_no, abs(fen), -_fen(fee)
        tally = self._counted[is_refund]
        tally.count += 1
        tally.received += abs(received_fen)
        return parsed

    def _unusual(
        self, number: int, row: list[str], header: list[str], rest: Iterator[Line]
    ) -> Iterator[StatementRow]:
        """Reads an empty row, a comment, or a row that was trimmed or split by a comma."""
        text = cells.normalize(",".join(row)).strip(", ")
        if not text or text.startswith("#"):
            self._note_footer(text)
            return
        pick = itemgetter(*map(header.index, COLUMNS))
        name = header.index(PRODUCT_NAME) if PRODUCT_NAME in header else 0
        for commas in range(1, min(len(row) - len(header), 50) + 1):
            with suppress(ValueError):
                yield self._row(*pick(row[:name] + row[name + commas :]))
                return
        try:
            yield self._row(*pick(row + [""] * len(header)))
        except ValueError as error:
            is_cut = len(row) < len(header) and not self._footer and next(rest, None) is None
            cause = Message(_("the file is truncated here")) if is_cut else str(error)
            raise UnreadableFile(
                _("Line %(number)s: %(cause)s."), {"number": number, "cause": cause}
            ) from error

    def _note_footer(self, text: str) -> None:
        if total := _FOOTER.match(text):
            with suppress(ValueError):
                self._footer[total[1]] = Tally(int(total[2]), abs(_fen(total[3])))

    def _check_footer(self) -> None:
        for kind, is_refund in IS_REFUND.items():
            stated, counted = self._footer.get(kind), self._counted[is_refund]
            if stated is None:
                raise UnreadableFile(
                    _("The file is truncated: its footer has no %(kind)s合计 line."), {"kind": kind}
                )
            if stated != counted:
                raise UnreadableFile(
                    _(
                        "The footer disagrees with the rows: its total %(kind)s合计 says "
                        "%(stated)s, and "
                        "the rows hold %(counted)s."
                    ),
                    {"kind": kind, "stated": stated.describe(), "counted": counted.describe()},
                )


def _rounded(id: str) -> InvalidValue:
    return InvalidValue(
        _("the id %(id)s %(problem)s"), {"id": id, "problem": Message(cells.ROUNDED)}
    )


def _identifier(cell: str) -> str:
    text = cell.strip()
    if len(text) > MAX_ID_LENGTH:
        raise InvalidValue(_("an id is longer than %(most)s characters"), {"most": MAX_ID_LENGTH})
    if text.isalnum():
        return text
    if cells.EXPONENT_FORM.fullmatch(text):
        raise _rounded(text)
    if not text.isprintable():
        raise InvalidValue(_("the id %(text)s holds a control character"), {"text": repr(text)})
    return cells.strip_text_marker(text)


@lru_cache(100_000)
def _fen(cell: str) -> int:
    text = cell.strip()
    with suppress(ValueError):
        fen = cells.parse_number(text.removeprefix("-") or "0") * 100
        if fen == int(fen) and fen < 10**12:
            return -int(fen) if text.startswith("-") else int(fen)
    raise InvalidValue(_("%(text)s is not an amount of yuan"), {"text": repr(text[:40])})


def _check_time(day: date, cell: str) -> None:
    """Checks that a time is on the day, with day and month in either order."""
    text = cell.strip()
    if text.startswith(f"{day} "):
        return
    text = re.sub(r"^(\d\d?[/.]\d\d?[/.])(\d\d )", r"\g<1>20\2", text)
    fault = ""
    for day_first in (True, False):
        try:
            if cells.parse_datetime(text, BEIJING, day_first).astimezone(BEIJING).date() == day:
                return
            fault = Message(_("is on the wrong day for the statement of %(day)s"), day=day)
        except ValueError as error:
            fault = fault or str(error)
    raise InvalidValue(_("完成时间 %(text)s %(fault)s"), {"text": repr(text[:40]), "fault": fault})
