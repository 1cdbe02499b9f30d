"""How a record's values read on a page."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db.models import Model, QuerySet
from django.urls import NoReverseMatch, reverse
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode
from django.utils.timezone import localtime
from django.utils.translation import gettext as _

from billing.admin.roles import Staff
from billing.admin.vocabulary import field_name, sentence, value_name, word
from billing.models import Bill, Customer, ErrorCode, Subscription
from config.core.ids import KeyField
from config.core.money import format_money

NOTHING = "—"
MONEY = re.compile(
    r"(.*_)?(amount|ceiling|gross|fees|net)|refunds|remaining|spending_cap|amount_to_reverse"
    r"|daily_limit|monthly_limit|approval_above"
)
CONTACTS = {"email", "phone", "billing_contacts", "address", "recipient.name"}
CONTACT_IN_TEXT = re.compile(
    r"[\w.+-]{1,64}@[\w.-]+|(?<![0-9A-Za-z])(86)?1[3-9](?:[ -]?\d){9}(?!\d)"
)
ACTORS = {"actor", "closed_by", "lifted_by", "asked_by", "decided_by"}
# Values with no declared choices that still have a name.
NAMED = {"channel", "provider", "client", "tier", "kind", "result", "interval", "status"}
# A reference to one of these is shown by its id, without loading it.
BY_ID: dict[str, type[Model]] = {
    **dict.fromkeys(("customer", "customer_id", "account", "recipient"), Customer),
    **dict.fromkeys(("subscription", "subscription_id"), Subscription),
    "bill_id": Bill,
}
TONES = {
    "good": "success succeeded active sent approved paid issued trialing settled done",
    "wait": "processing pending retry_wait refunding requested closing grace held running "
    "awaiting_payment needs_approval",
    "warn": "unknown action_required past_due restricted open paused",
    "bad": "failed suspended terminated rejected declined",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    more_url: str = ""


def model_url(model: type[Model], view: str, *args: Any) -> str:
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=args)


def url_of(row: Model) -> str:
    return model_url(type(row), "change", row.pk)


def list_url(model: type[Model], **filters: Any) -> str:
    return f"{model_url(model, 'changelist')}?{urlencode(filters)}".removesuffix("?")


def link(url: str, text: Any) -> str:
    return format_html('<a href="{}">{}</a>', url, text)


def link_to(row: Model) -> str:
    with suppress(NoReverseMatch):
        return link(url_of(row), row)
    return str(row)


def code(text: str) -> str:
    return format_html('<code title="{0}">{0}</code>', text)


def error_code(text: str) -> str:
    """Long ones may break between their words."""
    words = format_html_join("", "{}<wbr>", ((part,) for part in re.split("(?<=_)", text)))
    return format_html("<samp>{}</samp>", words)


def tone_of(value: str) -> str:
    return next((tone for tone, values in TONES.items() if value in values.split()), "plain")


def badge(text: str, tone: str) -> str:
    return format_html('<span class="badge {}">{}</span>', tone, text)


def lines(parts: Sequence[Any]) -> str:
    return format_html_join("", "<div>{}</div>", ((part,) for part in parts)) or NOTHING


def when(moment: datetime | None) -> str:
    return f"{localtime(moment):%Y-%m-%d %H:%M}" if moment else NOTHING


def period_of(start: datetime | None, end: datetime | None) -> str:
    if not (start and end):
        return NOTHING
    return format_html("<time>{} –</time> <time>{}</time>", when(start)[:10], when(end)[:10])


def actor_name(actor: str) -> str:
    kind, _colon, name = actor.partition(":")
    if kind == "staff":
        return name
    return f"{value_name(kind, 'actor')} {name}".strip()


def masked(contact: str) -> str:
    name, at, host = contact.partition("@")
    if at:
        return f"{name[:1]}***@{host}"
    return f"{contact[:3]}****{contact[-2:]}" if re.search(r"\d{3}", contact) else f"{name[:1]}**"


def text_for(staff: Staff, text: str) -> str:
    """Free text, such as a note or a raw message, may quote an address or a number."""
    return text if staff.sees_contacts else CONTACT_IN_TEXT.sub(lambda hit: masked(hit[0]), text)


def field_of(row: Model | type[Model], name: str) -> Any:
    with suppress(FieldDoesNotExist):
        return row._meta.get_field(name)
    return None


def show(row: Any, path: str, staff: Staff) -> str:
    """`path` names a field or property, with dots to follow relations."""
    *hops, name = path.split(".")
    for hop in hops:
        if (row := getattr(row, hop)) is None:
            return NOTHING
    if name in BY_ID:
        id = getattr(row, f"{name.removesuffix('_id')}_id")
        return link(model_url(BY_ID[name], "change", id), id) if id else NOTHING
    value = getattr(row, name)
    if value in (None, "", [], {}):
        return NOTHING
    if {name, path} & CONTACTS and not staff.sees_contacts:
        return lines([masked(each) for each in (value if isinstance(value, list) else [value])])
    if isinstance(value, str):
        return _show_text(row, name, value, staff)
    if type(value) is int and MONEY.fullmatch(name):
        return format_money(value, getattr(row, "currency", "CNY"))
    return show_value(value, staff)


def _show_text(row: Model, name: str, value: str, staff: Staff) -> str:
    field = field_of(row, name)
    if name in ACTORS:
        return actor_name(value)
    if name in NAMED or getattr(field, "choices", None):
        text = value_name(value, name, row._meta.model_name)
        return badge(text, tone_of(value)) if name in ("status", "tier") else text
    if name.endswith("error_code") or (name, type(row)) == ("code", ErrorCode):
        return error_code(value)
    if isinstance(field, KeyField):
        return code(value)
    return text_for(staff, sentence(value))


def show_value(value: Any, staff: Staff) -> str:
    match value:
        case bool():
            return _("Yes") if value else _("No")
        case int():
            return f"{value:,}"
        case Decimal():
            return f"{value.normalize():f}"
        case datetime():
            return format_html("<time>{}</time>", when(value))
        case date():
            return format_html("<time>{}</time>", value.isoformat())
        case Model():
            return link_to(value)
        case dict():
            pairs = (
                (word("fields", key.removesuffix("_id"), default=key), show_value(each, staff))
                for key, each in value.items()
                if each not in (None, "")
            )
            return format_html_join("", "<div>{}: {}</div>", pairs)
        case list():
            return format_html_join(", ", "{}", ((show_value(each, staff),) for each in value))
    return text_for(staff, sentence(str(value)))


def table_of(title: str, rows: QuerySet[Any], names: str, staff: Staff) -> Table:
    """For records with no page of their own. `names` are separated by spaces."""
    header = [field_name(name, rows.model._meta.model_name) for name in names.split()]
    return Table(
        title, header, [[show(row, name, staff) for name in names.split()] for row in rows]
    )
