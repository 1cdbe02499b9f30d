"""django-q2's failed tasks and schedules, read-only."""

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django_q.models import Failure, Schedule, Task

from billing.admin.common.display import Table
from billing.admin.common.labels import QUEUES
from billing.admin.common.model_admin import ReadOnlyAdmin
from billing.admin.site import site
from config.core.masking import mask


@admin.display(description=_("Queue"), ordering="cluster")
def queue(obj: Task | Schedule) -> str:
    return str(QUEUES.get(obj.cluster or "", obj.cluster or ""))


@admin.register(Failure, site=site)
class FailureAdmin(ReadOnlyAdmin):
    introduction = _(
        "Work that failed is still due, so it is tried again. Pass the error to an engineer."
    )
    list_display = ["func", queue, "stopped", "error"]
    ordering = ["-stopped"]
    sortable_by = ["func", queue, "stopped"]
    search_fields = ["func"]
    fields = ["func", queue, "started", "stopped", "id"]

    @admin.display(description=_("Error"))
    def error(self, task: Task) -> str:
        return mask(str(task.result)).partition(" : Traceback")[0][:200]

    def get_title(self, obj: Task) -> str:
        return str(obj.func)

    def get_tables(self, request: HttpRequest, obj: Task) -> list[Table]:
        return [Table(_("Error"), [], [[format_html("<pre>{}</pre>", mask(str(obj.result)))]])]


@admin.register(Schedule, site=site)
class ScheduleAdmin(ReadOnlyAdmin):
    list_display = sortable_by = ["func", queue, "schedule_type", "minutes", "next_run"]
    ordering = ["next_run"]
    search_fields = ["func", "name"]
