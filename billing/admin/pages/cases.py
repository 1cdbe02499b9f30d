from datetime import datetime

from django.db.models import Model, Q, QuerySet
from django.utils.timesince import timesince
from django.utils.translation import gettext as _

from billing.admin.acts.cases import AddNote, Assign, CloseCase, MapCode
from billing.admin.acts.customers import ExportEvidence
from billing.admin.acts.pauses import pauses_of
from billing.admin.cells import NOTHING, Table, badge, lines, show_value, table_of, text_for, when
from billing.admin.filters import Filter, identified, one_of, select
from billing.admin.page import Page, Section, register
from billing.admin.roles import Staff, colleagues
from billing.admin.story import Story, bill_story
from billing.admin.timeline import Timeline, customer_timeline
from billing.admin.vocabulary import sentence, value_name, word
from billing.models import Case, CaseKind, CaseStatus, PaidRequest, Pause
from billing.models.case import URGENT

# These are settled on the subscription, so its acts are offered too.
ABOUT_THE_SUBSCRIPTION = (CaseKind.DATE_AHEAD, CaseKind.AGREEMENT_STUCK, CaseKind.APPEAL)


def _owned_by(owner: str, now: datetime) -> Q:
    return Q(owner=None if owner == "nobody" else owner)


OWNER = Filter(
    "owner",
    lambda: select([("nobody", _("Nobody")), *colleagues().values_list("pk", "username")]),
    _owned_by,
)


@register(Case)
class Cases(Page):
    section, icon = Section.DAILY, "inbox"
    columns = ("kind", "age", "amount", "customer", "owner", "next_step")
    facts = ("status", "created_at", "amount", "owner", "customer", "bill", "subject", "facts")
    filters = (
        identified(case="id", customer="customer", bill="bill", subscription="subscription"),
        one_of(Case, "status", default=CaseStatus.OPEN),
        one_of(Case, "kind"),
        OWNER,
    )
    date_field = "created_at"
    acts = (MapCode, AddNote, Assign, ExportEvidence, CloseCase)

    def ordered(self, rows: QuerySet[Case], chosen: dict[str, object]) -> QuerySet[Case]:
        """The open queue puts urgent cases first, then the oldest."""
        if chosen.get("status") == CaseStatus.OPEN:
            return rows.alias(urgent=Q(kind__in=URGENT)).order_by("-urgent", "id")
        return super().ordered(rows, chosen)

    def waiting(self) -> int:
        return Case.objects.filter(status=CaseStatus.OPEN)[:100].count()

    def heading(self, row: Case) -> str:
        return value_name(row.kind, "kind", "case")

    def show_kind(self, row: Case, staff: Staff) -> str:
        is_urgent = row.is_urgent and row.status == CaseStatus.OPEN
        return lines([self.heading(row), *([badge(_("Urgent"), "bad")] if is_urgent else [])])

    def show_owner(self, row: Case, staff: Staff) -> str:
        return row.owner.username if row.owner else NOTHING

    def show_age(self, row: Case, staff: Staff) -> str:
        return str(timesince(row.created_at, row.closed_at or staff.now, depth=1))

    def show_next_step(self, row: Case, staff: Staff) -> str:
        if row.status == CaseStatus.CLOSED:
            return text_for(staff, sentence(row.resolution))
        return word("advice", row.kind, "other")

    def show_facts(self, row: Case, staff: Staff) -> str:
        named = {name: value for name, value in row.facts.items() if name != "message"}
        for name in named.keys() & {"topic", "channel", "cause", "task"}:
            named[name] = value_name(named[name], name)
        return show_value(named, staff) or NOTHING

    def story(self, row: Case, staff: Staff) -> Story:
        said = _("It says: “%(text)s”") % {"text": text_for(staff, row.facts.get("message", ""))}
        sentences = [f"{said}\n" if row.facts.get("message") else ""]
        if row.bill:
            story = bill_story(row.bill)
            sentences += [story.headline, *story.sentences]
        if row.status == CaseStatus.CLOSED:
            closed = _("Closed on %(time)s: %(resolution)s")
            facts = {"time": when(row.closed_at), "resolution": self.show_next_step(row, staff)}
            return Story("good", closed % facts, sentences)
        return Story("bad" if row.is_urgent else "warn", self.show_next_step(row, staff), sentences)

    def tables(self, row: Case, staff: Staff) -> list[Table]:
        return [table_of(_("Notes"), row.notes.order_by("id"), "created_at actor text", staff)]

    def timeline(self, row: Case, staff: Staff, page: int) -> Timeline:
        if not row.customer_id:
            return super().timeline(row, staff, page)
        narrower = {"bill_id": row.bill_id} if row.bill_id else {}
        return customer_timeline(row.customer_id, staff, page, **narrower)

    def neighbours(self, row: Case) -> list[Model | None]:
        subscription = row.subscription if row.kind in ABOUT_THE_SUBSCRIPTION else None
        pause = Pause.objects.filter(id=row.subject).first()
        request = PaidRequest.objects.filter(id=row.subject).first()
        return [request, row.bill, subscription, pause, *pauses_of(row.subscription_id)]
