from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _

from config.db.sql_functions import install_sql_functions


class CoreConfig(AppConfig):
    name = "config.core"
    verbose_name = _("Installation")

    def ready(self) -> None:
        from config.core.installation import refuse_other_mode
        from config.db.connections import tune_connection

        connection_created.connect(tune_connection)
        connection_created.connect(refuse_other_mode)
        post_migrate.connect(install_sql_functions)
