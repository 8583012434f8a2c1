"""What `actiond train` can train, what it asks of an architecture, and what it gets back."""

import hashlib
import importlib
import importlib.util
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from actiond.errors import InvalidError, UnavailableError
from actiond.settings import Settings
from actiond.weights.cards import Card

PIXEL_ARCHITECTURES = (
    *("c2d", "i3d", "nl-i3d", "gc-i3d", "vtn-resnet34", "cnn-lstm"),
    *("conv-pool", "late-pool", "slow-pool", "local-pool", "time-conv"),
)
ARCHITECTURES = {
    **dict.fromkeys(PIXEL_ARCHITECTURES, "actiond.training.pixels"),
    "skeleton-gcn": "actiond.training.skeleton",
}
"""Each architecture's module, which has `train(request: Request) -> Trained`."""


@dataclass(frozen=True)
class Request:
    architecture: str
    data: Path
    name: str
    settings: Settings
    epochs: int | None = None
    """None leaves it to the architecture."""
    seed: int = 0
    validation_share: float = 0.2
    resume: bool = False
    teachers: tuple[str, ...] = ()
    search: bool = False
    one_module: bool = False
    options: Mapping[str, str] = field(default_factory=dict)
    """Settings that only the architecture understands."""
    say: Callable[[str], None] = lambda _: None
    """Takes a line of progress."""

    @property
    def folder(self) -> Path:
        """Where this model's checkpoints go."""
        return self.settings.cache_dir / "training" / self.name


@dataclass(frozen=True)
class Trained:
    """Ready for `Catalog.add`."""

    card: Card
    weights: bytes

    @staticmethod
    def of(weights: bytes, **card: Any) -> "Trained":
        """Give the card a version and a weights file that are named after the weights' content."""
        version = hashlib.sha256(weights).hexdigest()[:12]
        return Trained(Card(**card, version=version, weights=f"{version}.safetensors"), weights)


def train(request: Request) -> Trained:
    if request.architecture not in ARCHITECTURES:
        raise InvalidError(
            f"There is no architecture {request.architecture!r}. Choose one of: {', '.join(ARCHITECTURES)}."
        )
    require_torch("Training")
    trained: Trained = importlib.import_module(ARCHITECTURES[request.architecture]).train(request)
    return trained


def require_torch(purpose: str) -> None:
    if importlib.util.find_spec("torch") is None:
        raise UnavailableError(f"{purpose} needs PyTorch. In actiond's folder, run: pip install '.[train]'")
