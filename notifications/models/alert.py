from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core.ids import KeyField, id_field


class Alert(models.Model):
    """Something the staff should look at."""

    id = id_field("alt")
    key = KeyField(unique=True, max_length=600)
    subject = models.TextField(_("about"))
    body = models.TextField(_("body"), blank=True)
    created_at = models.DateTimeField(_("time"))

    class Meta:
        verbose_name = _("alert")
        verbose_name_plural = _("staff alerts")

    def __str__(self) -> str:
        return self.subject
