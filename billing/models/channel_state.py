from django.db import models


class ChannelState(models.Model):
    """A provider's rate limit and run of unanswered calls, which all workers share."""

    provider = models.CharField(primary_key=True, max_length=30)
    # The wall time from which the rate limit allows another call.
    next_call_at = models.DateTimeField(null=True, blank=True)
    unanswered_run = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.provider
