"""Liveness, readiness and Prometheus metrics. METRICS_COLLECTORS names the figures' sources."""

from collections.abc import Iterator

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.module_loading import import_string
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from config.jobs.heartbeats import queue_states


@csrf_exempt
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


@csrf_exempt
@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """Answers 200 while the database does, and says which queues have workers.

    Stopped workers do not fail it, since the gate serves without them.
    """
    workers = {state.queue: state.alive for state in queue_states()}
    return JsonResponse({"status": "ok", "workers": workers})


def worker_metrics() -> Iterator[Metric]:
    """Each queue's state. The published metric names and labels call a queue a lane."""
    beat = GaugeMetricFamily(
        "tideover_lane_heartbeat_timestamp_seconds",
        "When this queue's workers were last seen running; 0 if never.",
        labels=["lane"],
    )
    failing = GaugeMetricFamily(
        "tideover_lane_failing", "1 while a task on this queue is failing.", labels=["lane"]
    )
    for state in queue_states():
        beat.add_metric([state.queue], state.beat_at.timestamp())
        failing.add_metric([state.queue], state.failing)
    yield from (beat, failing)


class NamedCollectors(Collector):
    """Gathers the metrics of every function in METRICS_COLLECTORS."""

    def collect(self) -> Iterator[Metric]:
        for name in settings.METRICS_COLLECTORS:
            yield from import_string(name)()


class MetricsView(APIView):
    schema = None
    scopes = ()

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(NamedCollectors()), content_type=CONTENT_TYPE_LATEST)
