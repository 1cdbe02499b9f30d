"""Approvals, pauses and bulk jobs."""

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils.html import format_html
from django.utils.translation import gettext as _

from billing.admin.acts.bulk import StopJob
from billing.admin.acts.pauses import PauseCollection, ResumeCollection
from billing.admin.acts.refunds import Approve, Reject
from billing.admin.cells import actor_name, badge, link, model_url, when
from billing.admin.filters import one_of
from billing.admin.page import Page, Section, register
from billing.admin.roles import Staff
from billing.admin.story import Story, bill_story
from billing.admin.timeline import Timeline, customer_timeline
from billing.admin.vocabulary import value_name
from billing.models import (
    ApprovalStatus,
    BulkJob,
    Pause,
    PauseScope,
    Plan,
    RefundApproval,
    Subscription,
)
from config.core.money import format_money


@register(RefundApproval)
class Approvals(Page):
    section, icon = Section.DAILY, "approval"
    columns = ("kind", "amount", "status", "customer", "asked_by", "created_at", "reason")
    details = ("bill", "subscription", "decided_by", "decided_at")
    filters = (one_of(RefundApproval, "status", default=ApprovalStatus.PENDING),)
    acts = (Approve, Reject)

    def waiting(self) -> int:
        return RefundApproval.objects.filter(status=ApprovalStatus.PENDING).count()

    def heading(self, row: RefundApproval) -> str:
        return f"{value_name(row.kind, 'kind', 'refundapproval')} {format_money(row.amount, 'CNY')}"

    def story(self, row: RefundApproval, staff: Staff) -> Story:
        tone, headline = {
            "pending": (
                "warn",
                _("%(asker)s asks to refund %(amount)s. It needs a second person."),
            ),
            "approved": ("good", _("%(decider)s approved the refund of %(amount)s.")),
            "rejected": ("plain", _("%(decider)s rejected the refund of %(amount)s.")),
        }[row.status]
        people = {"asker": actor_name(row.asked_by), "decider": actor_name(row.decided_by)}
        about = bill_story(row.bill) if row.bill else None
        return Story(
            tone,
            headline % {**people, "amount": format_money(row.amount, "CNY")},
            [about.headline, *about.sentences] if about else [],
        )

    def timeline(self, row: RefundApproval, staff: Staff, page: int) -> Timeline:
        return customer_timeline(row.customer_id, staff, page)


@register(Pause)
class Pauses(Page):
    section, icon = Section.DAILY, "pause_circle"
    columns = ("scope", "target", "status", "cause", "reason", "actor", "created_at")
    details = ("lifted_at", "lifted_by", "probe_at")
    acts = (ResumeCollection,)
    list_acts = (PauseCollection,)

    def ordered(self, rows: QuerySet[Pause], chosen: dict[str, object]) -> QuerySet[Pause]:
        return rows.order_by("-lifted_at", "-id")

    def rows(self) -> QuerySet[Pause]:
        plan = Plan.objects.filter(id=OuterRef("target")).values("name")
        pauses: QuerySet[Pause] = super().rows().annotate(plan_name=Subquery(plan))
        return pauses

    def waiting(self) -> int:
        return Pause.objects.filter(lifted_at=None).count()

    def heading(self, row: Pause) -> str:
        return _("Pause: %(scope)s") % {"scope": value_name(row.scope, "scope")}

    def show_status(self, row: Pause, staff: Staff) -> str:
        return badge(_("Lifted"), "plain") if row.lifted_at else badge(_("In force"), "bad")

    def show_target(self, row: Pause, staff: Staff) -> str:
        if row.scope == PauseScope.SUBSCRIPTION:
            return link(model_url(Subscription, "change", row.target), row.target)
        return vars(row).get("plan_name") or value_name(row.target, "provider") or _("Everything")

    def story(self, row: Pause, staff: Staff) -> Story:
        if row.lifted_at:
            return Story(
                "good", _("Collection resumed on %(time)s.") % {"time": when(row.lifted_at)}
            )
        lifting = _("It lifts itself once the channel answers.") if row.probe_at else ""
        since = _("Automatic charges have been paused since %(time)s.")
        return Story("bad", since % {"time": when(row.created_at)}, [lifting])


@register(BulkJob)
class BulkJobs(Page):
    section, icon = Section.DAILY, "checklist"
    columns = ("kind", "status", "progress", "done", "skipped", "actor", "created_at", "reason")
    acts = (StopJob,)

    def rows(self) -> QuerySet[BulkJob]:
        return super().rows().defer("bill_ids")

    def heading(self, row: BulkJob) -> str:
        return value_name(row.kind, "kind", "bulkjob")

    def is_changing(self, row: BulkJob) -> bool:
        return row.next_action_at is not None

    def show_status(self, row: BulkJob, staff: Staff) -> str:
        if self.is_changing(row):
            return badge(_("Running"), "wait")
        is_finished = row.position == row.total
        return badge(_("Finished"), "good") if is_finished else badge(_("Stopped"), "plain")

    def show_progress(self, row: BulkJob, staff: Staff) -> str:
        bar = '<progress value="{0}" max="{1}"></progress> {0} / {1}'
        return format_html(bar, row.position, row.total)
