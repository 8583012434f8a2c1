"""Write the files that a skeleton model is served from."""

from pathlib import Path

from actiond.core.errors import InvalidError
from actiond.models.base import Recipe
from actiond.models.skeleton import classifier
from actiond.models.skeleton.design import GcnDesign
from actiond.models.skeleton.pose import blazepose


def build(recipe: Recipe, folder: Path) -> None:
    if recipe.weights is None:
        raise InvalidError(f"The card of {recipe.card.name} names no weights. Train the model again.")
    blazepose.build(recipe.sources, folder)
    classifier.build(GcnDesign(**recipe.card.network), recipe.weights.read_bytes(), folder)
