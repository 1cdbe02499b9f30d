"""One timeline from history, channel messages, notices and grants, newest first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Model, Q
from django.utils.translation import gettext as _

from billing.admin.acts.base import Act
from billing.admin.cells import actor_name, show, text_for, tone_of, url_of, when
from billing.admin.roles import Staff
from billing.admin.story import meanings_of
from billing.admin.vocabulary import field_name, sentence, value_name, word
from billing.models import Attempt, ChannelMessage, History
from billing.models.history import STAFF_ACT
from entitlements.models import Grant
from notifications.models import NoticeRecord

PAGE_SIZE = 60
# Each says nothing that the entry beside it does not.
ECHOES = ("bill.start_attempt", "attempt.lose_track")
ICONS = {"bill": "receipt_long", "attempt": "payments", "refund": "undo", "staff": "person"}


@dataclass(frozen=True, kw_only=True)
class Entry:
    at: datetime
    # Orders entries of one instant. Ids carry the wall time at which they were made.
    stamp: str
    icon: str
    title: str
    tone: str = "plain"
    text: str = ""
    actor: str = ""
    url: str = ""
    # What opening it shows: labelled facts and raw messages.
    raw: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Timeline:
    entries: Sequence[Entry]
    has_more: bool


def stamp_of(id: str) -> str:
    return id.rpartition("_")[2]


def event_name(action: str) -> str:
    if act := Act.named.get(action.removeprefix(STAFF_ACT)):
        return str(act.title)
    return word("events", action, action.partition(".")[2])


def customer_timeline(customer_id: str, staff: Staff, page: int, **narrower: str) -> Timeline:
    """`narrower` may give a `bill_id` or a `subscription_id`."""
    enough = page * PAGE_SIZE + 1
    own = Q(customer_id=customer_id, **narrower)
    history = History.objects.filter(own).exclude(action__in=ECHOES).order_by("-at", "-id")
    messages = ChannelMessage.objects.filter(own).order_by("-at", "-id")
    notices = NoticeRecord.objects.filter(recipient=customer_id).prefetch_related("deliveries")
    grants = Grant.objects.filter(account=customer_id, quantity__gt=0)
    if bill_id := narrower.get("bill_id"):
        notices, grants = notices.filter(subject_id=bill_id), grants.filter(source=bill_id)
    elif subscription_id := narrower.get("subscription_id"):
        notices = notices.filter(values__subscription=subscription_id)
        grants = grants.filter(subscription_id=subscription_id)
    said = list(messages[:enough])
    meanings = meanings_of({message.code for message in said})
    entries = [
        *_changes(list(history[:enough])[::-1], staff),
        *(_message(message, staff, meanings) for message in said),
        *(_notice(notice, staff) for notice in notices.order_by("-created_at", "-id")[:enough]),
        *(_grant(grant) for grant in grants.order_by("-created_at", "-id")[:enough]),
    ]
    return _page(entries, page)


def staff_acts_on(row: Model, names: Sequence[str], staff: Staff, page: int) -> Timeline:
    acts = History.objects.filter(action__startswith=STAFF_ACT, record_id=row.pk)
    acts = acts.filter(action__in=[STAFF_ACT + name for name in names]).order_by("-id")
    return _page(list(_changes(list(acts[: page * PAGE_SIZE + 1])[::-1], staff)), page)


def _page(entries: list[Entry], page: int) -> Timeline:
    newest_first = sorted(entries, key=lambda entry: (entry.at, entry.stamp))[::-1]
    end = page * PAGE_SIZE
    return Timeline(newest_first[end - PAGE_SIZE : end], len(entries) > end)


def _changes(history: list[History], staff: Staff) -> Iterator[Entry]:
    opened = [entry.record_id for entry in history if entry.action == "attempt.create"]
    attempts = Attempt.objects.in_bulk(opened)
    by_staff = {each.request_id for each in history if each.action.startswith(STAFF_ACT)}
    stamp = ""
    for entry in history:
        kind, _dot, verb = entry.action.partition(".")
        causes = (entry.message_id, entry.request_id, entry.record_id if verb == "create" else "")
        stamp = max(stamp, *map(stamp_of, causes))
        title, text = event_name(entry.action), value_name(sentence(entry.reason), "proof")
        if verb == "create" and (attempt := attempts.get(entry.record_id)):
            title, text = value_name(attempt.trigger), attempt.order_no
        elif verb == "change_tier":
            text = f"{value_name(entry.source, 'tier')} → {value_name(entry.target, 'tier')}"
        elif kind != "staff" and entry.request_id in by_staff:
            text = ""
        facts = {name: getattr(entry, name) for name in ("action", "record_id", "request_id")}
        yield Entry(
            at=entry.at,
            stamp=f"{stamp}~",
            icon=ICONS.get(kind, "autorenew"),
            title=title,
            tone="staff"
            if kind == "staff"
            else "plain"
            if verb == "create"
            else tone_of(entry.target),
            text=text_for(staff, text),
            actor=actor_name(entry.actor),
            raw=[(field_name(name), value) for name, value in facts.items() if value],
        )


def _message(message: ChannelMessage, staff: Staff, meanings: dict[str, str]) -> Entry:
    call = _("Notification from the channel")
    if not message.is_notification:
        call = word("events", message.method, default=message.method)
    text = message.code
    if message.result not in ("declined", "unknown", "not_sent"):
        text = ""
    elif message.code in meanings:
        text = f"{meanings[message.code]} ({message.code})"
    checked = _("Reply, signature verified") if message.verified else _("Reply, not verified")
    raw = {_("Method"): message.method, _("Request"): message.request, checked: message.text}
    return Entry(
        at=message.at,
        stamp=stamp_of(message.id),
        icon="call_received" if message.is_notification else "swap_horiz",
        title=_("%(call)s: %(result)s")
        % {"call": call, "result": value_name(message.result, "result")},
        tone=tone_of(message.result),
        text=text,
        actor=value_name(message.channel, "channel"),
        raw=[(label, text_for(staff, value)) for label, value in raw.items() if value],
    )


def _notice(notice: NoticeRecord, staff: Staff) -> Entry:
    routes = [_("In the inbox")] if notice.posted_at else []
    raw = [(notice.title, text_for(staff, notice.body))] if notice.posted_at else []
    for delivery in notice.deliveries.all():
        transport, status = (
            value_name(delivery.transport),
            value_name(delivery.status, "", "delivery"),
        )
        routes.append(f"{transport} {status}")
        raw.append((f"{transport} {when(delivery.sent_at)}", show(delivery, "address", staff)))
    return Entry(
        at=notice.created_at,
        stamp=stamp_of(notice.id),
        icon="mail",
        title=_("Notice: %(kind)s") % {"kind": value_name(notice.kind, "notice")},
        text=" · ".join(routes) or (_("Withdrawn unsent") if notice.withdrawn_at else _("Queued")),
        url=url_of(notice),
        raw=raw,
    )


def _grant(grant: Grant) -> Entry:
    kind = value_name(grant.kind, "kind", "grant")
    facts = {"quantity": f"{grant.quantity:,}", "meter": grant.meter}
    return Entry(
        at=grant.created_at,
        stamp=stamp_of(grant.id),
        icon="token",
        title=_("Granted %(quantity)s %(meter)s") % facts,
        tone="good",
        text=f"{kind} · {when(grant.starts_at)} – {when(grant.ends_at)}",
        url=url_of(grant),
        raw=[(field_name("used"), f"{grant.used:,}")],
    )
