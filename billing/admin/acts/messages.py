"""Wording and webhooks."""

from typing import Any

from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import Act, Outcome, secret_table
from billing.admin.acts.editing import Add, Delete, Edit, Editing
from billing.admin.cells import Table
from billing.admin.roles import ADMINISTRATORS, Staff
from billing.admin.vocabulary import field_name
from notifications import endpoints
from notifications.models import DeliveryStatus, WebhookDelivery, Wording
from notifications.wording.editing import preview
from notifications.wording.texts import default_text
from notifications.wording.variables import VARIABLES


def wording_tables(wording: Wording, staff: Staff) -> list[Table]:
    def table(title: str, parts: dict[str, str]) -> Table:
        prose = '<div class="prose">{}</div>'
        rows = [[field_name(name), format_html(prose, text)] for name, text in parts.items()]
        return Table(title, [], rows)

    shipped = default_text(wording.kind, wording.locale)
    return [
        table(gettext("How it reads, with sample values"), vars(preview(wording, staff.now))),
        table(gettext("The default wording"), {"title": shipped.title, "body": shipped.body}),
    ]


class WordingEditing(Editing):
    explanation = _("A field left empty keeps the default wording. Preview before you confirm.")
    has_preview = True

    def prepare(self) -> None:
        names = " ".join(f"${{{name}}}" for name in sorted(VARIABLES))
        self.note = gettext("Variables: %(names)s") % {"names": names}

    def preview(self) -> list[Table]:
        return wording_tables(self.instance, self.staff)


class AddWording(WordingEditing):
    title = _("Write your own wording")


class EditWording(WordingEditing):
    title = _("Edit")


class AddEndpoint(Add):
    def run(self) -> Outcome:
        self.row = endpoints.create_endpoint(now=self.now, **self.values)
        return secret_table(self.row.secret)


class EditEndpoint(Edit):
    def run(self) -> None:
        endpoints.update_endpoint(self.row.id, **self.values)


class DeleteEndpoint(Delete):
    explanation = _("Deletes the endpoint and its delivery log. The events stay.")

    def run(self) -> None:
        endpoints.delete_endpoint(self.row.id)
        self.row = None


class RotateSecret(Act):
    title = _("Replace the secret")
    explanation = _("For 24 hours, webhooks are signed with both the old secret and the new.")
    roles = ADMINISTRATORS

    def run(self) -> Outcome:
        return secret_table(endpoints.rotate_secret(self.row.id).secret)


class ResendWebhook(Act):
    title = _("Send again")
    roles = ADMINISTRATORS

    def deliveries(self) -> Any:
        return WebhookDelivery.objects.filter(id=self.row.id)

    def run(self) -> Outcome:
        count = endpoints.resend_webhooks(self.deliveries(), self.now)
        return gettext("Webhooks queued: %(count)d.") % {"count": count}


class ResendFailedWebhooks(ResendWebhook):
    title = _("Send failed webhooks again")

    def deliveries(self) -> Any:
        return self.row.deliveries.filter(status=DeliveryStatus.FAILED)
