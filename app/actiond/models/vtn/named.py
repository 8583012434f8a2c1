"""X-CLIP's reading of labels that users name. It knows only English."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from actiond.core.arrays import Floats, unit
from actiond.core.labels import gerund, same_key
from actiond.models.vtn.text import TextTower

PHRASINGS = ("{}", "a video of a person {}", "a video of {}")
LONGEST = 60
"""In characters. The text encoder takes 77 tokens, and no token is shorter than a character."""


def is_plain_latin(label: str) -> bool:
    """Whether an English text encoder could make anything of `label`: it has letters, and all are from a to z."""
    letters = [character for character in label if character.isalpha()]
    return bool(letters) and all(character.isascii() for character in letters)


class NameReader:
    def __init__(self, folder: Path, own_labels: Sequence[str], own_texts: Floats) -> None:
        self._folder = folder
        self._own = dict(zip(map(same_key, own_labels), own_texts, strict=True))

    @cached_property
    def _text_tower(self) -> TextTower:
        return TextTower(self._folder)

    def directions(self, labels: Sequence[str]) -> Floats:
        """A unit vector for each label; zeros for one in another script."""
        readable = np.array([is_plain_latin(label) for label in labels])
        directions = np.zeros((len(labels), len(next(iter(self._own.values())))), np.float32)
        if readable.any():
            directions[readable] = unit(self.read([label for label in labels if is_plain_latin(label)]))
        return directions

    def read(self, labels: Sequence[str]) -> Floats:
        """A vector for each label. Names that the model was not trained on do better in a few phrasings, averaged."""
        keys = [same_key(label) for label in labels]
        new = [key for key in keys if key not in self._own]
        vectors = {}
        if new:
            texts = [text for key in new for text in _phrasings(key)]
            phrased = self._text_tower.encode(texts).reshape(len(new), 2 * len(PHRASINGS), -1)
            vectors = dict(zip(new, phrased.mean(axis=1), strict=True))
        return np.stack([self._own[key] if key in self._own else vectors[key] for key in keys])


def _phrasings(key: str) -> list[str]:
    readable = key.encode("ascii", "ignore").decode()[:LONGEST]
    return [template.format(form) for form in (readable, gerund(readable)) for template in PHRASINGS]
