import pgtrigger
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Q

from config.core.ids import KeyField, id_field

TEN_YEARS_IN_HOURS = 87_600


class Tier(models.TextChoices):
    """Best first."""

    ACTIVE = "active"
    GRACE = "grace"
    RESTRICTED = "restricted"
    SUSPENDED = "suspended"
    TERMINATED = "terminated"
    NONE = "none"


def limit(default: int | None = None) -> "models.PositiveIntegerField[int | None, int | None]":
    return models.PositiveIntegerField(
        null=True, blank=True, default=default, help_text="Empty: no limit. 0: not allowed."
    )


def hours_unpaid(default: int) -> "models.PositiveIntegerField[int, int]":
    return models.PositiveIntegerField(
        default=default,
        validators=[MaxValueValidator(TEN_YEARS_IN_HOURS)],
        help_text="Counted from the end of the paid period.",
    )


class TierPolicy(models.Model):
    """When an unpaid subscription steps down, and what each tier may do.

    The closest match applies: plan and cohort, plan, cohort, then the default, which names neither.
    """

    id = id_field("pol")
    plan_code = KeyField(blank=True, default="")
    cohort = KeyField(blank=True, default="")

    restricted_after_hours = hours_unpaid(24)
    suspended_after_hours = hours_unpaid(72)
    terminated_after_hours = hours_unpaid(30 * 24)

    active_low_cost_calls_per_day = limit()
    active_high_cost_calls_per_day = limit()
    active_concurrent_tasks = limit()
    active_batch_allowed = models.BooleanField(default=True)

    grace_low_cost_calls_per_day = limit()
    grace_high_cost_calls_per_day = limit(10)
    grace_concurrent_tasks = limit()
    grace_batch_allowed = models.BooleanField(default=True)

    restricted_low_cost_calls_per_day = limit()
    restricted_high_cost_calls_per_day = limit(0)
    restricted_concurrent_tasks = limit()
    restricted_batch_allowed = models.BooleanField(default=False)

    # After a suspension, concurrency starts here and doubles with each step.
    ramp_first_tasks = models.PositiveSmallIntegerField(
        default=4, validators=[MinValueValidator(1)]
    )
    ramp_step_seconds = models.PositiveSmallIntegerField(
        default=60, validators=[MinValueValidator(1)]
    )
    ramp_steps = models.PositiveSmallIntegerField(default=5, validators=[MaxValueValidator(16)])

    class Meta:
        verbose_name_plural = "tier policies"
        constraints = [
            models.UniqueConstraint(fields=["plan_code", "cohort"], name="one_tier_policy"),
            models.CheckConstraint(
                condition=Q(restricted_after_hours__lte=F("suspended_after_hours"))
                & Q(suspended_after_hours__lte=F("terminated_after_hours")),
                name="tiers_in_order",
                violation_error_message="Restriction comes before suspension, and that before "
                "termination.",
            ),
        ]
        triggers = [
            pgtrigger.Protect(
                name="keep_default_policy",
                operation=pgtrigger.Delete,
                condition=pgtrigger.Q(old__plan_code="", old__cohort=""),
            ),
            pgtrigger.ReadOnly(name="fixed_policy_scope", fields=["plan_code", "cohort"]),
        ]

    def __str__(self) -> str:
        return f"{self.plan_code or '*'} / {self.cohort or '*'}"
