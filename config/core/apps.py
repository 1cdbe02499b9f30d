from django.apps import AppConfig
from django.db.models.signals import post_migrate

from config.core.sql_functions import install_sql_functions


class CoreConfig(AppConfig):
    name = "config.core"

    def ready(self) -> None:
        post_migrate.connect(install_sql_functions)
