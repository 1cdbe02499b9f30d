"""Finds an import file's header, and gives each row's cells by column."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice
from typing import IO

from django.utils.translation import gettext_lazy as _

from billing.sheets.cells import normalize
from billing.sheets.reading import (
    HEADER_WITHIN,
    MEGABYTE,
    Layout,
    Line,
    UnreadableFile,
    ends_in_mid_line,
    read_lines,
)
from config.core.messages import Message, translate

MAX_ROWS = 200_000
REQUIRED = (
    *("customer", "email", "plan", "agreement_no"),
    *("current_period_start", "current_period_end"),
)
OPTIONAL = (
    *("status", "cancel_at_period_end", "amount", "amount_yuan", "amount_fen", "anchor"),
    *("name", "phone", "locale", "notified_at", "used"),
)
# Each is followed by a meter's name.
USED, PACK = "used_", "pack_"
SYNONYMS = {
    "customer": ("customerid", "客户", "客户编号"),
    "email": ("emailaddress", "邮箱"),
    "plan": ("plancode", "套餐"),
    "agreement_no": ("agreementnumber", "agreement", "协议号"),
    "current_period_start": ("periodstart", "本期开始"),
    "current_period_end": ("periodend", "本期结束"),
    "status": ("状态",),
    "cancel_at_period_end": ("到期取消",),
    "amount": ("金额",),
    "amount_yuan": ("amountcny", "amountrmb", "金额元"),
    "amount_fen": ("金额分",),
    "name": ("姓名",),
    "phone": ("phonenumber", "mobile", "手机号"),
    "used": ("usedquota", "quotaused", "已用额度"),
}
_SPELLINGS = {
    spelling: name
    for name in (*REQUIRED, *OPTIONAL)
    for spelling in (name.replace("_", ""), *SYNONYMS.get(name, ()))
}
_METER_COLUMNS = [
    (USED, re.compile(r"used(?:_quota)?_(.+)|(.+)_used")),
    (PACK, re.compile(r"packs?(?:_balance)?_(.+)|(.+)_pack(?:_balance)?")),
]
LAYOUT = Layout(
    header_pattern=re.compile(r"customer|period|agreement|客户|本期|协议", re.IGNORECASE),
    no_header=Message(
        _("No header row was found. It must name the columns %(names)s."), names=", ".join(REQUIRED)
    ),
    max_bytes=256 * MEGABYTE,
    encodings=["utf_8", "gb18030", "cp1252", "utf_16"],
    sample_bytes=256 * MEGABYTE + 1,
    strict_quotes=True,
)


class ProblemCode(StrEnum):
    MALFORMED_ROW = "malformed_row"
    REQUIRED = "required"
    INVALID = "invalid"
    # It clashes with another row, or with our records.
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"


@dataclass(frozen=True, order=True)
class Problem:
    """What is wrong with a row, or with one of its cells."""

    line: int
    column: str
    message: Message
    code: ProblemCode

    def translated(self) -> str:
        return translate(self.message)

    def __str__(self) -> str:
        return f"Line {self.line}{self.column and ', '}{self.column}: {self.message}"


@dataclass
class Sheet:
    columns: list[str]
    ignored: list[str]
    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def column(self, name: str) -> list[str]:
        return [cells[name] for _, cells in self.rows if cells.get(name)]


def column_key(text: str) -> str:
    return re.sub(r"[\W_]+", "_", normalize(text)).strip("_")


def read_sheet(file: IO[bytes]) -> Sheet:
    lines = read_lines(file, LAYOUT)
    header = _find_header(lines)
    columns = [_column_name(cell) for cell in header]
    ignored = [cell.strip() for cell, name in zip(header, columns, strict=True) if not name]
    sheet = Sheet(columns, list(filter(None, ignored)))
    _check_header(sheet)
    named_width = max(index for index, cell in enumerate(header, 1) if cell.strip())
    widths = [named_width]
    for number, row in lines:
        row = [cell.strip().strip("\x00\u200b\ufeff") for cell in row]
        if not any(row) or row[0].startswith("```") or row == header:
            continue
        if any(row[len(header) :]):
            text = _("It has more cells than the header. Quote values that hold the separator.")
            sheet.problems.append(Problem(number, "", Message(text), ProblemCode.MALFORMED_ROW))
            continue
        widths.append(min(len(row), named_width))
        cells = zip(columns, row, strict=False)
        sheet.rows.append((number, {name: cell for name, cell in cells if name}))
        if len(sheet.rows) > MAX_ROWS:
            raise UnreadableFile(
                _("The file has more than %(most)s rows. Split it."),
                {"most": f"{MAX_ROWS:,}"},
            )
    if not sheet.rows and not sheet.problems:
        raise UnreadableFile(_("The file has a header but no rows."))
    if sheet.rows and widths[-1] < min(widths[:-1]) and ends_in_mid_line(file):
        text = _("The file looks truncated: its last row has fewer cells than the others.")
        sheet.problems.append(
            Problem(sheet.rows.pop()[0], "", Message(text), ProblemCode.MALFORMED_ROW)
        )
    return sheet


def _column_name(cell: str) -> str:
    name = column_key(cell)
    if known := _SPELLINGS.get(name.replace("_", "")):
        return known
    for prefix, pattern in _METER_COLUMNS:
        if found := pattern.fullmatch(name):
            return prefix + (found[1] or found[2])
    return ""


def _find_header(lines: Iterator[Line]) -> list[str]:
    for _line, row in islice(lines, HEADER_WITHIN):
        if len(set(map(_column_name, row)) & set(REQUIRED)) > 2:
            return row
    raise UnreadableFile(LAYOUT.no_header)


def _check_header(sheet: Sheet) -> None:
    named = list(filter(None, sheet.columns))
    if missing := [name for name in REQUIRED if name not in named]:
        raise UnreadableFile(
            _("The header lacks the column %(names)s."), {"names": ", ".join(missing)}
        )
    if repeated := sorted({name for name in named if named.count(name) > 1}):
        raise UnreadableFile(
            _("The header names %(names)s more than once."), {"names": ", ".join(repeated)}
        )
    if sum(name.startswith("amount") for name in named) > 1:
        raise UnreadableFile(_("The header has more than one amount column."))
    # Ignoring a misspelt column would charge someone who has cancelled, or at the wrong price.
    absent = [name for name in OPTIONAL if name not in named]
    for cell in sheet.ignored:
        if meant := difflib.get_close_matches(column_key(cell), absent, n=1, cutoff=0.82):
            raise UnreadableFile(
                _("Unknown column %(cell)s. Rename it %(meant)s, or remove it."),
                {"cell": repr(cell), "meant": meant[0]},
            )
