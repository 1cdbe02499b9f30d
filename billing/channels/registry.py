"""The channels, by name."""

import os
from functools import cache

from billing.channels.alipay.base import AlipayChannel
from billing.channels.alipay.cyclic import CyclicChannel
from billing.channels.alipay.gateway import Gateway
from billing.channels.protocol import Channel, Rules

_CHANNELS: dict[str, type[AlipayChannel]] = {channel.name: channel for channel in (CyclicChannel,)}
CHANNEL_NAMES = tuple(_CHANNELS)


def channel_rules(name: str) -> Rules:
    """Needs no keys."""
    return _CHANNELS[name].configured_rules()


@cache
def get_channel(name: str) -> Channel:
    """Raises ImproperlyConfigured, naming the setting, when a key is missing or unreadable."""
    return _CHANNELS[name](alipay_gateway())


@cache
def alipay_gateway() -> Gateway:
    return Gateway.from_settings()


def forget_channels() -> None:
    """The next use reads the settings again and opens its own connections."""
    get_channel.cache_clear()
    alipay_gateway.cache_clear()


# Two processes on one connection would read each other's replies.
os.register_at_fork(after_in_child=forget_channels)
