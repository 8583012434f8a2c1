"""Scorers for the labels that users name."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from actiond.models.base import Model, Scorer
from actiond.models.loader import Loader

if TYPE_CHECKING:
    from actiond.models.named.reading import Compute
    from actiond.models.vtn.model import Vtn


async def named_scorer(loader: Loader, model: Model, labels: Sequence[str], compute: "Compute") -> Scorer:
    model.card.check_labels(labels)
    siglip = await loader.siglip()
    from actiond.models.named.scorer import scorer_for  # it needs both encoders' libraries, which load slowly

    return await scorer_for(cast("Vtn", model), siglip, labels, compute)
