from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core.ids import KeyField, id_field
from config.core.messages import from_json, translate
from notifications.wording.alerts import TEXTS, alert_text


class Alert(models.Model):
    """Something the staff should look at. `subject` and `body` are its English."""

    id = id_field("alt")
    key = KeyField(unique=True, max_length=600)
    subject = models.TextField(_("about"))
    body = models.TextField(_("body"), blank=True)
    # What it is translated from. An alert with no code is shown in English.
    code = models.CharField(max_length=50, blank=True)
    values = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(_("time"))

    class Meta:
        verbose_name = _("alert")
        verbose_name_plural = _("staff alerts")

    def __str__(self) -> str:
        return self.get_subject_display()

    def get_subject_display(self) -> str:
        return translate(self._text()[0])

    def get_body_display(self) -> str:
        return translate(self._text()[1])

    def _text(self) -> tuple[str, str]:
        if self.code not in TEXTS:
            return self.subject, self.body
        return alert_text(self.code, {k: from_json(v) for k, v in self.values.items()})
