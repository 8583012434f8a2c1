"""Queues, leases, the result cache and live messages: on Redis, or inside the process."""

from actiond.core.settings import Settings
from actiond.storage.broker.base import Broker, Inbox
from actiond.storage.broker.memory import MemoryBroker

__all__ = ["Broker", "Inbox", "connect"]


def connect(settings: Settings) -> Broker:
    if settings.redis_url is None:
        return MemoryBroker()
    from actiond.storage.broker.redis import RedisBroker  # slow to import

    return RedisBroker(settings.redis_url.get_secret_value())
