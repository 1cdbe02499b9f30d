from enum import StrEnum


class Queue(StrEnum):
    """The task queues. Each has its own workers, so a slow mail server never delays a charge."""

    MONEY = "money"
    DELIVERY = "delivery"
    BACKGROUND = "background"
