"""Queues, leases, the result cache and live messages: on Redis, or inside the process."""

from actiond.broker.base import Broker, Inbox
from actiond.broker.memory import MemoryBroker
from actiond.settings import Settings

__all__ = ["Broker", "Inbox", "connect"]


def connect(settings: Settings) -> Broker:
    if settings.redis_url is None:
        return MemoryBroker()
    from actiond.broker.redis import RedisBroker  # slow to import

    return RedisBroker(settings.redis_url.get_secret_value())
