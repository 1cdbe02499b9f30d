"""The figures of collection, as Prometheus gauges."""

from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from billing.models import Pause
from billing.reconciliation.metrics import USUAL_DAYS, Span, summarize
from config.core import clock


def collection_metrics() -> Iterator[Metric]:
    now = clock.now()
    summary = summarize(Span.of(now), now)
    recent = f"Of bills issued in the last {USUAL_DAYS} days"
    for part, name, meaning in (
        ("count", "bills", "how many count towards the figure"),
        ("of", "eligible_bills", "how many could"),
        ("amount", "amount_fen", "the amount that counts towards the figure"),
        ("of_amount", "eligible_amount_fen", "the amount that could"),
    ):
        gauge = GaugeMetricFamily(f"tideover_{name}", f"{recent}, {meaning}.", labels=["figure"])
        for figure, share in summary.figures.items():
            gauge.add_metric([figure], getattr(share, part))
        yield gauge
    for name, meaning, value in (
        ("grant_delay_median_seconds", "Payment to grant.", summary.grant_delay_median_seconds),
        ("grant_delay_p95_seconds", "Payment to grant.", summary.grant_delay_p95_seconds),
        ("grace_cost_fen", f"Inference while unpaid, in {USUAL_DAYS} days.", summary.grace_cost),
        ("open_cases", "Cases that need a person.", summary.open_cases),
        ("urgent_cases", "Open cases of an urgent kind.", summary.urgent_cases),
        ("open_cases_amount_fen", "At stake in open cases.", summary.open_cases_amount),
        ("collection_pauses", "Pauses in force.", Pause.objects.filter(lifted_at=None).count()),
    ):
        yield GaugeMetricFamily(f"tideover_{name}", meaning, value=value or 0)
