"""Parses numbers and times as people and spreadsheets spell them.

Each parser raises InvalidValue with the rest of a sentence that begins with the cell's value.
"""

import re
import unicodedata
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal

from django.utils.translation import gettext_lazy as _

from config.core.errors import DomainError

KEPT_DIGITS = 15
ROUNDED = _(
    "was rounded by a spreadsheet, and digits are lost. "
    "Use the original file, or format the column as text before filling it"
)
EXPONENT_FORM = re.compile(r"\d([.,]\d+e\+?|e\+)\d{1,2}", re.IGNORECASE)
_MARKED_AS_TEXT = re.compile(r"""^(?:="(.*)"|['`](.*))$""")

_MONTH_NAMES = "january february march april may june july august september october november"
_MONTHS = {
    spelling: number
    for number, name in enumerate([*_MONTH_NAMES.split(), "december"], 1)
    for spelling in (name, name[:3], name[:4])
}
_DATES = [
    re.compile(pattern + r"(?!\d)[t ,]*(?P<time>.*)")
    for pattern in (
        r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)日?",
        r"(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4})",
        r"(?P<day>\d\d?)(?:st|nd|rd|th)?[- ](?P<name>[a-z]{3,9})[-., ]+(?P<year>\d{4})",
        r"(?P<name>[a-z]{3,9})[. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[, ]+(?P<year>\d{4})",
    )
]
_TIME = re.compile(
    r"(?:(?P<early>[上下]午)? ?(?P<hour>\d\d?)[:时](?P<minute>\d\d)分?"
    r"(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?秒?)? ?(?P<late>[ap]m)?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?"
)
_NOT_A_DATE = _("is not a date such as 2027-01-31 or 2027-01-31 09:30")
_NUMBERS = [
    (re.compile(r"\d+(\.\d+)?(e[+-]?\d\d?)?"), {}),
    (re.compile(r"\d{1,3}([, ']\d{3})+(\.\d+)?"), {",": "", " ": "", "'": ""}),
    (re.compile(r"(\d+|\d{1,3}([. ]\d{3})+),\d\d?"), {".": "", " ": "", ",": "."}),
]


class InvalidValue(DomainError, ValueError):
    code = "invalid_value"


def strip_text_marker(cell: str) -> str:
    """Removes the marks that make a spreadsheet keep digits as text."""
    marked = _MARKED_AS_TEXT.match(cell)
    return (marked[1] or marked[2] or "") if marked else cell


def normalize(text: str) -> str:
    """Normalizes case, character width and spacing, so that words can be compared."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def parse_number(cell: str) -> Decimal:
    text = normalize(cell)
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise InvalidValue(_("is ambiguous: write it with no mark between the thousands"))
    for pattern, marks in _NUMBERS:
        if pattern.fullmatch(text):
            number = Decimal(text.translate(str.maketrans(marks)))
            if number >= 10**KEPT_DIGITS:
                raise InvalidValue(_("is too large"))
            return number
    raise InvalidValue(_("is not a number of zero or more"))


def shows_day_first(cell: str) -> bool | None:
    """Whether a date such as 31/01/2027 proves the order of day and month, and which it is."""
    found = _DATES[2].match(cell)
    if not found or (int(found["first"]) > 12) == (int(found["second"]) > 12):
        return None
    return int(found["first"]) > 12


def parse_datetime(cell: str, zone: tzinfo, day_first: bool | None = None) -> datetime:
    """Parses a date or a time. One that states no offset is in `zone`."""
    text = normalize(cell)
    if re.fullmatch(r"1\d{9}(\d{3})?", text):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        raise InvalidValue(_("is a spreadsheet's day number: format the column as dates"))
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    time = _TIME.fullmatch(found["time"]) if found else None
    if not found or not time:
        raise InvalidValue(_NOT_A_DATE)
    month, day = _month_and_day(found.groupdict(), day_first)
    try:
        if not 1970 < int(found["year"]) < 3000:
            raise ValueError
        return _at(date(int(found["year"]), month, day), time, zone)
    except ValueError:
        raise InvalidValue(_("is not a real date and time")) from None


def _month_and_day(parts: dict[str, str], day_first: bool | None) -> tuple[int, int]:
    if "name" in parts:
        return _MONTHS.get(parts["name"], 0), int(parts["day"])
    if "month" in parts:
        if parts["month"].startswith("0") and len(parts["day"]) == 1:
            raise InvalidValue(_("looks cut short: its day has one digit"))
        return int(parts["month"]), int(parts["day"])
    first, second = int(parts["first"]), int(parts["second"])
    if day_first is None and first != second:
        raise InvalidValue(_("is ambiguous: day or month could come first. Write it as 2027-01-31"))
    return (second, first) if day_first else (first, second)


def _at(day: date, time: re.Match[str], zone: tzinfo) -> datetime:
    hour, minute, second = (int(time[name] or 0) for name in ("hour", "minute", "second"))
    if half := time["early"] or time["late"]:
        hour = hour % 12 + (12 if half in ("pm", "下午") else 0)
    if time["sign"]:
        offset = timedelta(hours=int(time["hours"]), minutes=int(time["minutes"] or 0))
        zone = timezone(-offset if time["sign"] == "-" else offset)
    elif time["utc"]:
        zone = UTC
    microsecond = int((time["fraction"] or "").ljust(6, "0")[:6])
    return datetime(day.year, day.month, day.day, hour, minute, second, microsecond, zone)
