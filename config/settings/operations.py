"""Processes, logs and what monitoring looks at."""

from config.settings.environment import env

WEB_PROCESSES = env.whole_number("TIDEOVER_WEB_PROCESSES", 2)
WEB_THREADS = env.whole_number("TIDEOVER_WEB_THREADS", 6)

# The lane of each django-q2 worker on this host.
WORKER_POSTS = [
    *["money"] * env.whole_number("TIDEOVER_MONEY_WORKERS", 2),
    *["delivery"] * env.whole_number("TIDEOVER_DELIVERY_WORKERS", 1),
    "background",
]
Q_CLUSTER = {
    "name": "tideover",
    "orm": "default",
    "broker_class": "config.jobs.workers.ShiftBroker",
    "workers": len(WORKER_POSTS),
    "queue_limit": 100 * len(WORKER_POSTS),
    "poll": 0.5,
    "timeout": 1800,
    "retry": 1860,
    "max_attempts": 1,
    "max_rss": 250_000,
    "scheduler": False,
}

METRICS_COLLECTORS = [
    "config.server.monitoring.worker_metrics",
    "billing.reconciliation.gauges.collection_metrics",
]
DOCTOR_CHECKS = [
    "config.server.doctor.check_database",
    "config.server.doctor.check_clock",
    "config.server.doctor.check_public_url",
    "billing.channels.alipay.doctor.check_alipay",
    "config.server.doctor.check_mail",
    "config.server.doctor.check_workers",
]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "config.server.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {
        "handlers": ["stderr"],
        "level": env.choice("TIDEOVER_LOG_LEVEL", "info", "debug", "warning", "error").upper(),
    },
    "loggers": {
        "django": {"level": "ERROR"},
        "_granian": {"level": "ERROR", "propagate": True},
        # Below warnings these log whole addresses, wire traffic or every step.
        **{name: {"level": "WARNING"} for name in ("axes", "django-q", "httpcore", "httpx")},
    },
}
