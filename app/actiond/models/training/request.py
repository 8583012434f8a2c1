"""What a family's training is asked for, and what it gives back."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from actiond.core.arrays import Floats
from actiond.core.settings import Settings
from actiond.models.cards import Card
from actiond.video.datasets import Clip


@dataclass(frozen=True)
class TrainingRequest:
    architecture: str
    data: Path
    name: str
    settings: Settings
    epochs: int | None = None
    """None leaves it to the architecture."""
    seed: int = 0
    validation_share: float = 0.2
    resume: bool = False
    teacher: Callable[[Sequence[Clip], Sequence[str]], Floats] | None = None
    """Gives soft targets to distil, `(clips, labels)`."""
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
