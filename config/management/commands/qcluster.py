import os
from typing import Any

from django_q.management.commands import qcluster

from config.jobs.queues import Queue
from config.jobs.supervisor import Supervisor
from config.server.services import Services


class Command(qcluster.Command):
    help = "Runs the workers of the queue that Q_CLUSTER_NAME names, or else of every queue."

    def handle(self, *args: Any, **options: Any) -> None:
        name = os.environ.get("Q_CLUSTER_NAME")
        if options["run_once"] or options["cluster_name"] or (name and name not in list(Queue)):
            super().handle(*args, **options)  # type: ignore[no-untyped-call]
        elif name:
            Supervisor(Queue(name)).run()
        else:
            with Services() as services:
                services.start_workers()
                services.wait()
