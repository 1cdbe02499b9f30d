"""Storing cases. Operations open and resolve them through `UnitOfWork`."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.utils.translation import gettext_noop

from billing.models import Case, CaseKind, CaseStatus
from config.core.money import format_money
from config.db.bulk import insert_all, update_all
from notifications.alerts import alert_staff
from notifications.events import Event, publish

CAUSE_GONE = gettext_noop("The cause is gone.")


def open_cases(cases: Sequence[Case], now: datetime) -> None:
    if not cases:
        return
    insert_all(cases, skip_conflicts=True)
    opened = list(Case.objects.filter(id__in=[case.id for case in cases]))
    publish([_event("case.opened", case) for case in opened], now)
    for case in opened:
        if case.is_urgent:
            _alert_about(case, now)


def _alert_about(case: Case, now: datetime) -> None:
    values = {
        "case": case.id,
        "kind": CaseKind(case.kind),
        "subject": case.subject,
        "amount": format_money(case.amount, case.currency),
        "facts": case.facts,
    }
    # The event names the kind by its value, which outlasts any change of its label.
    subject = f"Urgent case: {case.kind.replace('_', ' ').title()}"
    alert_staff(case.id, "urgent_case", values, now, english_subject=subject)


def close_cases(
    causes: Sequence[tuple[str, str]], now: datetime, actor: str, resolution: str = CAUSE_GONE
) -> None:
    """Closes the open cases with these kinds and subjects."""
    if not (wanted := set(causes)):
        return
    still_open = Case.objects.filter(status=CaseStatus.OPEN)
    candidates = still_open.filter(subject__in={subject for _, subject in causes})
    if not (ids := [case.id for case in candidates if (case.kind, case.subject) in wanted]):
        return
    with transaction.atomic():
        cases = list(still_open.filter(id__in=ids).order_by("id").select_for_update(no_key=True))
        for case in cases:
            case.close(actor, resolution, now)
        update_all(cases, ["status", "closed_by", "resolution", "closed_at"])
        publish([_event("case.closed", case) for case in cases], now)


def _event(event_type: str, case: Case) -> Event:
    data = {"id": case.id, "kind": case.kind, "bill": case.bill_id, "customer": case.customer_id}
    return Event(type=event_type, customer_id=case.customer_id or "", data=data)
