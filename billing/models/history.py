from django.db import models
from django.utils.translation import gettext_lazy as _

from billing.models.base import append_only, index_when_filled
from config.core.ids import KeyField
from config.core.messages import from_json, translate

# Starts the action of each audit entry that the console writes.
AUDIT_PREFIX = "staff."
BY_STAFF = models.Q(action__startswith=AUDIT_PREFIX)


class History(models.Model):
    """One transition or action. It names records by id alone, so writing it takes no lock."""

    at = models.DateTimeField(_("time"))
    # The record's type, a dot, and the transition's or action's name, such as `bill.mark_paid`.
    action = models.CharField(_("action"), max_length=60)
    record_id = KeyField(_("record"))
    customer_id = KeyField(_("customer"), blank=True)
    subscription_id = KeyField(_("subscription"), blank=True)
    bill_id = KeyField(_("bill"), blank=True)
    source = models.CharField(_("old status"), max_length=20, blank=True)
    target = models.CharField(_("new status"), max_length=20, blank=True)
    actor = models.CharField(_("by"), max_length=200)
    reason = models.TextField(_("reason"), blank=True)
    # The id and values to translate a reason from, if it has values.
    reason_message = models.JSONField(null=True, blank=True)
    request_id = KeyField(_("request id"), blank=True)
    # The channel message that caused it.
    message_id = KeyField(_("channel message"), blank=True)

    class Meta:
        verbose_name = _("staff action")
        verbose_name_plural = _("audit log")
        indexes = [
            # A bill's or subscription's timeline is found within its customer's.
            models.Index(fields=["customer_id"], name="history_customer"),
            index_when_filled("request_id", "history_request"),
            models.Index(fields=["id"], name="history_staff", condition=BY_STAFF),
            models.Index(fields=["record_id"], name="history_staff_record", condition=BY_STAFF),
        ]
        triggers = [append_only()]

    def __str__(self) -> str:
        return f"{self.action} {self.record_id}"

    def get_reason_display(self) -> str:
        return translate(from_json(self.reason_message or self.reason))
