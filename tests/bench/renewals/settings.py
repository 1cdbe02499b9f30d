"""The product's settings, with one more queue for the task-per-bill baseline."""

from config.settings import *  # noqa: F403
from config.settings import Q_CLUSTER

# The fastest settings found for many small tasks on the ORM broker.
Q_CLUSTER["ALT_CLUSTERS"]["task_per_bill"] = {
    "workers": 2,
    "queue_limit": 200,
    "poll": 0.05,
    "bulk": 10,
}
