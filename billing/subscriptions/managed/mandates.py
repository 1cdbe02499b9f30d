"""What the rest of billing needs to know of a subscription that its channel runs."""

from billing.collection.unit_of_work import UnitOfWork
from billing.models import Mandate, Plan, Subscription
from config.core.errors import DomainError
from notifications.models import Recipient

LEAST_FIRST_PAYMENT = 1_00
TRIAL_DAYS = range(3, 366)


def mandates_of(uow: UnitOfWork, subscription: Subscription) -> list[Mandate]:
    """The subscription must be locked."""
    return uow.track(Mandate.objects.filter(subscription=subscription).order_by("id"))


def serving_mandate(subscription_id: str) -> Mandate | None:
    return Mandate.objects.filter(subscription=subscription_id, serves=True).first()


def pass_on_cancellation(uow: UnitOfWork, subscription: Subscription) -> None:
    """The sweep tells the channel, and goes on until the channel agrees."""
    for mandate in mandates_of(uow, subscription):
        if mandate.next_action_at:
            mandate.forget_link()
            mandate.ask_about(uow.now)


def may_be_checking_out(subscription: Subscription) -> bool:
    return subscription.mandates.exclude(next_action_at=None).exists()


def require_contact(customer_id: str) -> Recipient:
    recipient = Recipient.objects.get(id=customer_id)
    if not recipient.email and not recipient.phone:
        message = "customer: This plan's channel needs the customer's email or phone."
        raise DomainError(message, param="customer")
    return recipient


def check_terms(plan: Plan) -> None:
    """Refuses now what the channel would refuse at a customer's checkout."""
    least = max(LEAST_FIRST_PAYMENT, -(-plan.amount // 3))
    if plan.amount < least:
        raise DomainError(f"amount: {plan.channel} takes at least {least}.", param="amount")
    if plan.trial_days and plan.trial_days not in TRIAL_DAYS:
        message = f"trial_days: {plan.channel} has trials of 3 to 365 days."
        raise DomainError(message, param="trial_days")
    if plan.intro_amount is not None and (plan.trial_days or plan.intro_amount < least):
        message = f"intro_amount: {plan.channel} takes at least {least}, and none after a trial."
        raise DomainError(message, param="intro_amount")
