"""Calling the channel that runs subscriptions. Never inside a transaction."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from django.db.models import Model

from billing.channels.alipay.managed.channel import ManagedChannel
from billing.channels.alipay.replies import Returned
from billing.channels.registry import managed_channel
from billing.collection.calls import call_once
from billing.collection.followed import ChannelRefused, ChannelSilent
from billing.collection.unit_of_work import unit_of_work

Reply = TypeVar("Reply")
CHANNEL = ManagedChannel.name


def ask(call: Callable[[ManagedChannel, datetime], Reply]) -> Reply:
    return call_once(CHANNEL, lambda _, at: call(managed_channel(), at))


def obtain(
    call: Callable[[ManagedChannel, datetime], Returned[Reply]],
    about: Model,
    now: datetime,
    *,
    keep_request: bool = True,
) -> Reply:
    """For a customer who is waiting: keeps the reply, and raises unless the call succeeded."""
    reply = ask(call)
    if reply.exchange and not keep_request:
        # Messages are kept for ever, so personal data stays out of them.
        reply = replace(reply, exchange=replace(reply.exchange, request=""))
    with unit_of_work(now) as uow:
        uow.store_message(reply, CHANNEL, about, result_of(reply))
    if reply.value is not None:
        return reply.value
    if reply.refused:
        raise ChannelRefused(f"The channel refused: {reply.message}", channel_code=reply.code)
    raise ChannelSilent


def result_of(reply: Returned[Reply]) -> str:
    if reply.value is not None:
        return "accepted"
    return "refused" if reply.refused else "unknown"
