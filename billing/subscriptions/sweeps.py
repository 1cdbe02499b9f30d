"""Working off the subscriptions that are due."""

from collections.abc import Callable, Sequence
from datetime import datetime

from billing.channels.protocol import AgreementState
from billing.collection.agreements import Answered, apply_answer, ask_about
from billing.collection.batches import BATCH, PUT_OFF, close_mended, lease_due, together_or_alone
from billing.collection.calls import calls_at_once
from billing.collection.locks import lock_subscriptions
from billing.collection.unit_of_work import unit_of_work
from billing.models import Agreement, AgreementStatus, AgreementTask, CaseKind, Subscription
from billing.subscriptions.context import load_contexts
from billing.subscriptions.upkeep import upkeep
from config.core import clock


def tend_due(now: datetime) -> int:
    ids = lease_due(Subscription.objects.all(), "next_action_at", now, BATCH)
    _work_on(ids, lambda batch: tend(batch, now), "next_action_at", now)
    return len(ids)


def tend(ids: Sequence[str], now: datetime) -> None:
    with unit_of_work(now) as uow:
        upkeep(uow, load_contexts(uow, lock_subscriptions(uow, ids).values()))


def renew_due(now: datetime) -> int:
    """Asks the channel about each agreement, then issues the next bills."""
    if not (ids := lease_due(Subscription.objects.all(), "renew_at", now, calls_at_once())):
        return 0
    agreements = Agreement.objects.filter(
        subscription__in=ids, status=AgreementStatus.ACTIVE, task__in=("", AgreementTask.QUERY)
    )
    answers = {pair[0].id: pair for pair in ask_about(list(agreements.order_by("id")))}
    _work_on(ids, lambda batch: _renew(batch, answers, clock.now()), "renew_at", now)
    return len(ids)


def _renew(ids: Sequence[str], answers: dict[str, Answered], now: datetime) -> None:
    with unit_of_work(now) as uow:
        contexts = load_contexts(uow, lock_subscriptions(uow, ids).values())
        for context in contexts:
            if (agreement := context.agreement) and agreement.id in answers:
                agreement.subscription = context.subscription
                asked, outcome = answers[agreement.id]
                apply_answer(uow, agreement, asked, outcome)
                context.agreement_is_fresh = outcome.state is AgreementState.ACTIVE
        uow.message_id = ""
        upkeep(uow, contexts, may_issue=True)


def _work_on(
    ids: Sequence[str], work: Callable[[Sequence[str]], None], field: str, now: datetime
) -> None:
    failed = together_or_alone(work, ids)
    close_mended(set(ids) - set(failed), now)
    for id in failed:
        with unit_of_work(now) as uow:
            subscription = lock_subscriptions(uow, [id])[id]
            setattr(subscription, field, now + PUT_OFF)
            uow.open_case(CaseKind.WORK_FAILING, id, subscription, step=field)
