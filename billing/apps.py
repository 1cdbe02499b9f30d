from django.apps import AppConfig
from django.db.models.signals import post_migrate


class BillingConfig(AppConfig):
    name = "billing"

    def ready(self) -> None:
        from billing.collection.codes import install_shipped_codes

        post_migrate.connect(install_shipped_codes, sender=self)
