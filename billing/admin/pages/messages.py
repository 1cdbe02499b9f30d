"""What customers, staff and the product's backend are told."""

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils.translation import gettext as _

from billing.admin.acts import messages
from billing.admin.acts.customers import ResendNotice
from billing.admin.acts.editing import Delete, editor
from billing.admin.cells import Table, link, model_url, table_of, text_for
from billing.admin.filters import identified, one_of
from billing.admin.page import Page, Section, register
from billing.admin.roles import ADMINISTRATORS, SUPPORT, WORKERS, Staff
from billing.admin.story import Story
from billing.admin.vocabulary import sentence, value_name
from billing.models import Case
from notifications.models import Alert, NoticeRecord, WebhookDelivery, WebhookEndpoint, Wording
from notifications.wording.editing import EDITABLE

ENDPOINT = ["url", "description", "event_types", "enabled"]


@register(NoticeRecord)
class Notices(Page):
    section, icon = Section.MESSAGES, "mail"
    columns = ("kind", "recipient", "title", "created_at", "posted_at", "withdrawn_at")
    filters = (identified(customer="recipient", bill="subject_id", subscription="subject_id"),)
    acts = (ResendNotice,)

    def heading(self, row: NoticeRecord) -> str:
        return value_name(row.kind, "notice")

    def show_kind(self, row: NoticeRecord, staff: Staff) -> str:
        return self.heading(row)

    def story(self, row: NoticeRecord, staff: Staff) -> Story | None:
        return Story("plain", row.title, [text_for(staff, row.body)]) if row.title else None

    def tables(self, row: NoticeRecord, staff: Staff) -> list[Table]:
        names = "transport address status attempt_count sent_at detail"
        return [table_of(_("Deliveries"), row.deliveries.order_by("id"), names, staff)]


@register(Wording)
class Wordings(Page):
    section, icon = Section.MESSAGES, "edit_note"
    columns = ("kind", "locale", "title", "sms_template_code")
    order = ("kind", "locale")
    acts = (editor(messages.EditWording, Wording, EDITABLE, SUPPORT), Delete)
    list_acts = (editor(messages.AddWording, Wording, ["kind", "locale", *EDITABLE], SUPPORT),)

    def heading(self, row: Wording) -> str:
        return value_name(row.kind, "kind", "wording")

    def tables(self, row: Wording, staff: Staff) -> list[Table]:
        return messages.wording_tables(row, staff)


@register(Alert)
class Alerts(Page):
    section, icon = Section.MESSAGES, "notifications_active"
    roles = WORKERS
    columns = ("created_at", "subject")
    details = ("body",)

    def rows(self) -> QuerySet[Alert]:
        case = Case.objects.filter(id=OuterRef("key")).values("kind")
        alerts: QuerySet[Alert] = super().rows().annotate(case_kind=Subquery(case))
        return alerts

    def heading(self, row: Alert) -> str:
        kind = vars(row)["case_kind"]
        return value_name(kind, "kind", "case") if kind else sentence(row.subject)

    def show_subject(self, row: Alert, staff: Staff) -> str:
        if vars(row)["case_kind"]:
            return link(model_url(Case, "change", row.key), self.heading(row))
        return self.heading(row)


@register(WebhookEndpoint)
class Endpoints(Page):
    section, icon = Section.MESSAGES, "webhook"
    # An address may carry a token.
    roles = ADMINISTRATORS
    columns = (*ENDPOINT, "created_at")
    acts = (
        editor(messages.EditEndpoint, WebhookEndpoint, ENDPOINT),
        messages.ResendFailedWebhooks,
        messages.RotateSecret,
        messages.DeleteEndpoint,
    )
    list_acts = (editor(messages.AddEndpoint, WebhookEndpoint, ENDPOINT),)


@register(WebhookDelivery)
class WebhookDeliveries(Page):
    section, icon = Section.MESSAGES, "outbox"
    roles = ADMINISTRATORS
    columns = ("id", "event.type", "endpoint", "status", "attempt_count", "created_at", "detail")
    details = ("next_attempt_at", "sent_at", "event.data")
    filters = (one_of(WebhookDelivery, "status"),)
    acts = (messages.ResendWebhook,)

    def tables(self, row: WebhookDelivery, staff: Staff) -> list[Table]:
        names = "created_at status_code error duration_ms"
        return [table_of(_("Tries"), row.attempts.all(), names, staff)]
