"""A model card: everything about a model that no caller should be able to get wrong."""

import hashlib
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from actiond.core.errors import InvalidError
from actiond.core.labels import same_key
from actiond.core.regions import WHOLE, Region
from actiond.video.frames import View

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1] / "models"
"""The cards and trained weights: inside the package once it is installed, and in `models/` in a checkout."""

_NOT_BUILT_FROM = ("description", "licence", "accuracy", "sampling", "reads_text", "teachable", "calibration", "uses")


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Source(_Frozen):
    """Published files that a model is built from."""

    repo: str
    """A Hugging Face repository, or `name==version` of a Python package."""
    kind: Literal["hub", "wheel"] = "hub"
    revision: str | None = None
    """The hub repository's commit. Without one the latest is fetched, which fails once its files have changed."""
    files: dict[str, str]
    """Each file's path there, and its SHA-256."""


class Pace(_Frozen):
    """A sliding window."""

    fps: float
    frames: int

    @property
    def span_s(self) -> float:
        return self.frames / self.fps


class Sampling(_Frozen):
    """Which frames a model is given."""

    size: int = 224
    square: bool = True
    """A square around the motion; or the whole picture, with a short side of at most `size`."""
    actors: bool = False
    """Follow every actor of a fixed camera, each in a crop of its own."""
    frames: int = 16
    window_s: float = 10
    """A file is cut into windows of about this length, each with up to `frames` frames."""
    steps: tuple[tuple[int, float], ...] = ()
    """Fill a window coarse to fine: stop at each frame count if the scorer's certainty reaches the value."""
    mirror: bool = False
    """Show a file's every second frame mirrored: a second opinion at no cost, for a scorer blind to direction."""
    live: Pace
    timeline: Pace

    def view(self, region: Region = WHOLE) -> View:
        return View(self.size, self.square, region, causal=self.actors, actors=self.actors)


class Manifest(_Frozen):
    """What is needed to fetch and build a network."""

    format: Literal[1] = 1
    name: str
    family: str
    """The folder in `actiond.models` that builds and runs the model."""
    version: str
    description: str
    licence: str
    source: Source | None = None
    weights: str | None = None
    """A safetensors file of our own, kept beside the card."""

    @property
    def digest(self) -> str:
        """Of all in the card that the built graphs depend on."""
        exclude: dict[str, Any] = dict.fromkeys(_NOT_BUILT_FROM, True)
        exclude["source"] = {"revision"}  # the checksums already say what the files hold
        return hashlib.sha256(self.model_dump_json(exclude=exclude).encode()).hexdigest()[:12]


class Card(Manifest):
    """A model that answers with labels."""

    accuracy: dict[str, float] = {}
    """Measured top-1 accuracy in percent, by data set."""
    base: str | None = None
    """The model whose encoder this one shares."""
    uses: tuple[str, ...] = ()
    """The shipped models and encoders that this one is put together from. It then has nothing to build."""
    sampling: Sampling
    network: dict[str, Any] = {}
    """Settings that only the family understands."""
    calibration: dict[str, tuple[float, ...]] = {}
    """Fitted numbers that the family applies after its graphs."""
    labels: tuple[str, ...]
    reads_text: bool = False
    """Whether users may name labels of their own."""
    teachable: bool = False
    """Whether users may teach a model of their own on it."""
    aliases: dict[str, str] = {}
    """Other names that data sets have for some of the labels."""

    @property
    def spellings(self) -> dict[str, str]:
        """Each label, by the `same_key` of its name and of its aliases."""
        return {same_key(name): label for name, label in ({own: own for own in self.labels} | self.aliases).items()}

    def check_labels(self, labels: Sequence[str] | None) -> None:
        """Refuse a user's labels unless the model can read them."""
        if labels and not self.reads_text:
            raise InvalidError(f"{self.name} has fixed labels. Leave out labels, or use the vtn model.")


@cache
def shipped_cards() -> dict[str, Card]:
    cards = (Card(**tomllib.loads(path.read_text("utf-8"))) for path in sorted(SHIPPED.glob("*.toml")))
    return {card.name: card for card in cards}


@cache
def shipped_encoders() -> dict[str, Manifest]:
    """The networks that models use, and that have no labels to answer with themselves."""
    manifests = (Manifest(**tomllib.loads(path.read_text("utf-8"))) for path in sorted(SHIPPED.glob("*/card.toml")))
    return {manifest.name: manifest for manifest in manifests}
