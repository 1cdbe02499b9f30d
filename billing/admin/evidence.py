"""What answers a complaint: consent, notices, payments and usage, as one workbook."""

from collections.abc import Iterable
from html import unescape
from typing import Any

from django.db.models import Model
from django.utils.html import strip_tags
from django.utils.translation import gettext as _

from billing.admin.cells import show, when
from billing.admin.roles import Staff
from billing.admin.timeline import event_name
from billing.admin.vocabulary import field_name, record_name, sentence
from billing.models import Agreement, Attempt, Bill, ChannelMessage, History, Refund
from billing.sheets.writing import Export, Table, export
from entitlements.models import UsageEntry
from entitlements.summaries import summarize
from notifications.models import Delivery, NoticeRecord

# Each model's way to its customer, and its columns.
SHEETS: dict[type[Model], tuple[str, str]] = {
    Agreement: ("customer", "external_no agreement_no status ceiling signed_at ended_at"),
    NoticeRecord: ("recipient", "id created_at posted_at title body"),
    Delivery: ("notice__recipient", "notice.id transport address status sent_at"),
    Bill: ("customer", "number description amount status period_start period_end paid_at"),
    Attempt: ("bill__customer", "order_no trade_no trigger amount status created_at paid_at"),
    Refund: ("bill__customer", "refund_no amount status cause refunded_at"),
    ChannelMessage: ("customer_id", "at method verified result text"),
}
# A spreadsheet's cell holds little more.
LONGEST_CELL = 30_000


def evidence(customer_id: str, staff: Staff) -> Export:
    records = [_sheet(model, customer_id, staff) for model in SHEETS]
    tables = [_consent(customer_id), *records, _usage(customer_id)]
    return export(f"evidence-{staff.now:%Y%m%d-%H%M%S}", tables, "xlsx")


def _header(names: Iterable[str]) -> list[str]:
    return [field_name(name) for name in names]


def _consent(customer_id: str) -> Table:
    entries = History.objects.filter(
        customer_id=customer_id, action__regex=r"^(subscription|agreement)\."
    )
    rows = [
        (when(each.at), event_name(each.action), each.actor, sentence(each.reason), each.record_id)
        for each in entries.order_by("id")
    ]
    return Table(_("Consent"), _header(("at", "action", "actor", "reason", "record")), rows)


def _sheet(model: type[Model], customer_id: str, staff: Staff) -> Table:
    owner, paths = SHEETS[model][0], SHEETS[model][1].split()
    rows: Any = model._default_manager.filter(**{owner: customer_id}).order_by("pk")
    if model is Delivery:
        rows = rows.select_related("notice")
    cells = [[_plain(show(row, path, staff)) for path in paths] for row in rows]
    return Table(record_name(model, plural=True), _header(p.split(".")[0] for p in paths), cells)


def _plain(cell: str) -> str:
    return unescape(strip_tags(cell)) if hasattr(cell, "__html__") else cell[:LONGEST_CELL]


def _usage(customer_id: str) -> Table:
    names = ("day", "resource", "meter", "quantity", "calls")
    totals = summarize(UsageEntry.objects.filter(account=customer_id), ["day", "resource"])
    rows = [[str(row["day"]), *(row[name] for name in names[1:])] for row in totals]
    return Table(record_name(UsageEntry, plural=True), _header(names), rows)
