"""Scorers for the labels that users name."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol, TypeVar

from actiond.core.errors import InvalidError
from actiond.models.base import Model, ReadsText, Scorer
from actiond.models.loader import Loader

T = TypeVar("T")


class Compute(Protocol):
    """Runs a short piece of work on the inference pool."""

    def __call__(self, work: Callable[[], T], /) -> Awaitable[T]: ...


async def named_scorer(loader: Loader, model: Model, labels: Sequence[str], compute: Compute) -> Scorer:
    if not isinstance(model, ReadsText):
        raise InvalidError(f"{model.card.name} has fixed labels. Leave out labels, or use the vtn model.")
    model.card.check_labels(labels)
    return await compute(lambda: model.named_scorer(labels))
