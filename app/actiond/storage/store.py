"""For callers that have yet to move from `Catalog(Store(settings))` to `Catalog(settings)`."""

from actiond.core.settings import Settings


def Store(settings: Settings) -> Settings:
    return settings
