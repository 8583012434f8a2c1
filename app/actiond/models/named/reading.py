"""What a label means, worked out from that label alone."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from actiond.core.arrays import Floats, unit
from actiond.core.labels import gerund, same_key
from actiond.models.named.lexicon import Lexicon
from actiond.models.siglip.model import Siglip
from actiond.models.vtn.named import NameReader

T = TypeVar("T")

AGREEMENT = (0.45, 0.7)
"""X-CLIP's own reading counts from nothing to fully as its cosine with the translated one goes through this range."""
SYNONYM = 0.5
"""From this likeness on, a label begins to mean the same as an ordinary description."""
ANYONE = (0.72, 0.87)
"""The range of likeness in which a label comes to mean just "a person"."""
LEVEL = 0.2
"""A label that goes up or down by less than this goes neither way."""


class Compute(Protocol):
    """Runs a short piece of work on the inference pool."""

    def __call__(self, work: Callable[[], T], /) -> Awaitable[T]: ...


@dataclass(frozen=True)
class Reading:
    joint: Floats
    """See `Lexicon.joint`."""
    english: float
    """From 0 to 1: how far X-CLIP could read it."""
    needs_person: float
    needs_movement: float
    anyone: float
    """From 0 to 1: how far it asks only whether somebody is there."""
    ordinary: float
    """From 0 to 0.5: how far it means the same as an ordinary description, which is then no rival to it."""
    descent: float
    """About 1 for "sitting down", -1 for "standing up", and 0 for most."""


class LabelReader:
    def __init__(self, lexicon: Lexicon, xclip: NameReader, siglip: Siglip) -> None:
        self._lexicon = lexicon
        self._xclip = xclip
        self._siglip = siglip

    async def read(self, label: str, compute: Compute) -> Reading:
        """Each text is a piece of work of its own, so that other work waits for one text at most."""
        key = same_key(label)
        plain = await compute(partial(self._text, key))
        xclip, english = await compute(partial(self._xclip_vector, key, plain))
        meaning = self._lexicon.meaning(plain)
        needs_person = _share(self._probe("person", meaning), (-0.5, 0.5))
        needs_movement = _share(self._probe("movement", meaning), (-0.5, 0.5))
        vectors = [plain]
        if needs_person > 0.5 and (needs_movement > 0.5 or " " not in key):
            vectors += [await compute(partial(self._text, text)) for text in _captions(key, english=english > 0.5)]
        vector = unit(np.mean(vectors, axis=0))
        joint = self._lexicon.joint(vector, xclip)
        descent = self._probe("descent", unit(joint))
        return Reading(
            joint=joint,
            english=english,
            needs_person=needs_person,
            needs_movement=needs_movement,
            anyone=_share(self._lexicon.likeness_to_anyone(plain), ANYONE),
            ordinary=max(self._lexicon.likeness_to_ordinary(plain) - SYNONYM, 0),
            descent=descent if abs(descent) > LEVEL else 0,
        )

    def _text(self, text: str) -> Floats:
        return np.asarray(self._siglip.texts([text])[0])

    def _xclip_vector(self, key: str, plain: Floats) -> tuple[Floats, float]:
        """X-CLIP reads only English. Where its reading is unlike the one translated from SigLIP's, it has misread."""
        translated = self._lexicon.translated(plain)
        own = self._xclip.directions([key])[0]
        if not own.any():
            return unit(translated), 0
        agreement = self._lexicon.centred_xclip(own) @ self._lexicon.centred_xclip(translated)
        english = _share(float(agreement), AGREEMENT)
        return unit(unit(translated) + english * own), english

    def _probe(self, name: str, vector: Floats) -> float:
        return float(self._lexicon.probes[name] @ np.append(vector, 1))


def _captions(action: str, *, english: bool) -> list[str]:
    """Other ways in which a picture of a person's action is captioned."""
    captions = [f"a person {action}"]
    if english and gerund(action) != action:
        captions += [gerund(action), f"a person {gerund(action)}"]
    return captions


def _share(value: float, within: tuple[float, float]) -> float:
    return float(np.interp(value, within, (0, 1)))
