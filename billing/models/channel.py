"""What staff call the payment channels, and the devices that customers pay from."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class ChannelName(models.TextChoices):
    ALIPAY = "alipay", _("Alipay")
    ALIPAY_MANAGED = "alipay_managed", _("Alipay managed subscription")
    ALIPAY_TOPUP = "alipay_topup", _("Alipay top-up")
    ALIPAY_DELEGATED = "alipay_delegated", _("Alipay delegated budget")
    ALIPAY_402 = "alipay_402", _("Alipay per request")


class ClientType(models.TextChoices):
    WEB = "web", _("Desktop")
    WAP = "wap", _("Mobile web")
    APP = "app", "App"
