"""Phrases that both encoders have read, among which a new label is placed. `benchmarks/fit_lexicon.py` writes them."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from actiond.core.arrays import Floats, unit
from actiond.models.cards import SHIPPED

LEXICON = SHIPPED / "siglip" / "lexicon.safetensors"
SHARPNESS, RIDGE = 2, 0.1
"""Of the kernel regression from SigLIP's vectors to X-CLIP's."""
CENTRING = 0.7
"""The share of the average phrase that is taken out of a label, which leaves what sets it apart."""
SCALE = 50
"""Turns the sum of the two encoders' cosines into their mean in percent."""


class Lexicon:
    """Vectors are SigLIP's unless they are called `xclip`."""

    def __init__(self, tensors: Mapping[str, Floats]) -> None:
        arrays = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
        phrases, phrases_xclip = arrays["phrases"], arrays["phrases_xclip"]
        self._mean = phrases.mean(axis=0)
        self._mean_xclip = phrases_xclip.mean(axis=0)
        self._phrases = self.centred(phrases)
        kernel = self._kernel(phrases) + RIDGE * np.eye(len(phrases), dtype=np.float32)
        self._to_xclip = np.linalg.solve(kernel, phrases_xclip - self._mean_xclip)
        self._ordinary = self.centred(arrays["ordinary"])
        self._anyone = self.centred(arrays["anyone"])
        self.known = self.joint(phrases, phrases_xclip)
        """Over a thousand actions and things, as joint vectors."""
        self.ordinary = self.joint(arrays["ordinary"], arrays["ordinary_xclip"])
        """What a camera shows when nothing is happening, as joint vectors."""
        self.person = arrays["person"]
        """The direction in which a picture with someone in it differs from one without."""
        self.probes = {name.removeprefix("probe_"): row for name, row in arrays.items() if name.startswith("probe_")}
        """Linear functions, with their constant last, that tell what a label implies."""

    def centred(self, vectors: Floats) -> Floats:
        return unit(vectors - self._mean)

    def centred_xclip(self, vectors: Floats) -> Floats:
        return unit(vectors - self._mean_xclip)

    def joint(self, vectors: Floats, xclip: Floats) -> Floats:
        """Texts in the form whose product with a window's two vectors, end to end, says how well they fit it."""
        parts = unit(vectors - CENTRING * self._mean), unit(xclip - CENTRING * self._mean_xclip)
        return SCALE * np.concatenate(parts, axis=-1)

    def translated(self, vector: Floats) -> Floats:
        """The vector that X-CLIP would give a text if it could read it, judging by the phrases that are like it."""
        return np.asarray(self._mean_xclip + self._kernel(vector) @ self._to_xclip)

    def meaning(self, vectors: Floats) -> Floats:
        """A unit vector that depends little on the text's language, since half of it comes from English phrases."""
        return unit(np.concatenate([self.centred(vectors), self.centred_xclip(self.translated(vectors))], axis=-1))

    def likeness_to_ordinary(self, vector: Floats) -> float:
        return float((self._ordinary @ self.centred(vector)).max())

    def likeness_to_anyone(self, vector: Floats) -> float:
        return float((self._anyone @ self.centred(vector)).max())

    def _kernel(self, vectors: Floats) -> Floats:
        return np.exp(SHARPNESS * (self.centred(vectors) @ self._phrases.T - 1))


@cache
def shipped_lexicon() -> Lexicon:
    return Lexicon(load_file(LEXICON))
