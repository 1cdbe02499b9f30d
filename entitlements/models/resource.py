from decimal import Decimal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from config.core.ids import KeyField


class CostClass(models.TextChoices):
    LOW = "low"
    HIGH = "high"


class Unit(models.TextChoices):
    """What is counted in a provider's `usage` object."""

    TOKENS = "tokens"
    IMAGES = "images"
    CALLS = "calls"


def rate(default: int = 1) -> "models.DecimalField[Decimal | int, Decimal]":
    return models.DecimalField(
        max_digits=11,
        decimal_places=6,
        default=Decimal(default),
        validators=[MinValueValidator(Decimal(0))],
        help_text="Units of the meter for each one used.",
    )


def cost() -> "models.PositiveBigIntegerField[int, int]":
    return models.PositiveBigIntegerField(
        default=0, help_text="What the provider charges for a million, in minor units."
    )


class Resource(models.Model):
    """A model or a tool."""

    code = KeyField(primary_key=True)
    meter = KeyField()
    cost_class = models.CharField(max_length=4, choices=CostClass)
    unit = models.CharField(max_length=6, choices=Unit, default=Unit.TOKENS)
    observe_only = models.BooleanField(
        default=False, help_text="Admit every call, and record those that would be refused."
    )
    low_balance_percent = models.PositiveSmallIntegerField(
        default=10, validators=[MaxValueValidator(99)]
    )

    input_rate = rate()
    cached_rate = rate()
    cache_write_rate = rate()
    output_rate = rate()
    tool_call_rate = rate(0)
    # For an image or a call.
    unit_rate = rate()

    input_cost = cost()
    cached_cost = cost()
    output_cost = cost()
    # For images, calls, or a quantity reported without a `usage` object.
    unit_cost = cost()

    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.code
