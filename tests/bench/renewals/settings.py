"""Two money workers and no others."""

from config.settings import *  # noqa: F403
from config.settings import Q_CLUSTER

WORKER_POSTS = ["money", "money"]
Q_CLUSTER = {
    **Q_CLUSTER,
    "workers": 2,
    "ALT_CLUSTERS": {
        # The fastest settings found for many small tasks on the ORM broker.
        "task_per_bill": {"broker_class": None, "poll": 0.05, "bulk": 10, "save_limit": -1},
    },
}
