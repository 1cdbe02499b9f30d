from django.apps import AppConfig
from django.db.models.signals import post_migrate


class BillingConfig(AppConfig):
    name = "billing"

    def ready(self) -> None:
        from billing.collection.codes import install_shipped_codes
        from billing.collection.refunds import UNUSED_PARTS
        from billing.models import BillKind
        from billing.purchases.credit import unused_credit

        UNUSED_PARTS[BillKind.CREDIT] = unused_credit
        post_migrate.connect(install_shipped_codes, sender=self)
