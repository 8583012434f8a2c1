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
from actiond.models.language import foreign_language, is_readable, words_of
from actiond.video.frames import View

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1] / "models"
"""The cards and trained weights: inside the package once it is installed, and in `models/` in a checkout."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Source(_Frozen):
    """Published files that a model is built from."""

    repo: str
    """A Hugging Face repository, or `name==version` of a Python package."""
    kind: Literal["hub", "wheel"] = "hub"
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
        return View(self.size, self.square, region)


class Card(_Frozen):
    format: Literal[1] = 1
    name: str
    family: str
    """The folder in `actiond.models` that builds and runs the model."""
    version: str
    description: str
    licence: str
    accuracy: dict[str, float] = {}
    """Measured top-1 accuracy in percent, by data set."""
    source: Source | None = None
    weights: str | None = None
    """A safetensors file of our own, kept beside the card."""
    base: str | None = None
    """The model whose encoder this one shares."""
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
        if not labels:
            return
        if not self.reads_text:
            raise InvalidError(f"{self.name} has fixed labels. Leave out labels, or use the vtn model.")
        borrowed = words_of(" ".join(self.labels))
        for label in labels:
            if not is_readable(label):
                raise InvalidError(
                    f"{self.name} reads English, which the label {label[:40]!r} is not. Translate it, or teach a "
                    "model from examples, whose labels can be in any language."
                )
            if language := foreign_language(label, borrowed=borrowed):
                raise InvalidError(
                    f"{self.name} reads English, and the label {label[:40]!r} looks {language}. Translate it or, if "
                    f"English borrows the word, put it in a phrase such as 'doing {label[:40]}'."
                )

    @property
    def digest(self) -> str:
        """Of all in the card that the built graphs depend on."""
        text = self.model_dump_json(
            exclude={"description", "licence", "accuracy", "sampling", "reads_text", "teachable", "calibration"}
        )
        return hashlib.sha256(text.encode()).hexdigest()[:12]


@cache
def shipped_cards() -> dict[str, Card]:
    cards = (Card(**tomllib.loads(path.read_text("utf-8"))) for path in sorted(SHIPPED.glob("*.toml")))
    return {card.name: card for card in cards}
