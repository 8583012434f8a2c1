"""Turn a text or an example into a `Query`. `benchmarks/library_fit.py` shows how the numbers were chosen.

A thing is found by SigLIP. An action is found by both encoders, and counts for more where no known phrase fits better.
X-CLIP reads only English, and slowly, so its vector for a text is worked out from SigLIP's, which reads any language.
"""

import asyncio
from dataclasses import dataclass

import numpy as np

from actiond.core.arrays import Floats, unit
from actiond.library.encoders import Encoders
from actiond.library.entries import PICTURE_WIDTH, Entries, Query, logits, vectors_of
from actiond.models.named.lexicon import SCALE, Lexicon
from actiond.recognition.pool import Priority

THING = np.array([0, 60, 12, 0, -8.9])
ACTION = np.array([34, 8, 34, -59, -0.8])
"""Logistic weights of an entry's cosines with a `Reading`'s three vectors, of its rival, and of 1."""
ACTION_RANGE = (-0.2, 0.4)
"""A text goes from a thing to an action as the lexicon's probe for movement goes through this range."""
LIKE_CLIP = np.array([5, 10, -10])
LIKE_PHOTO = np.array([20, 5, -19])
"""Logistic weights of an entry's two cosines with an example, and of 1."""
FEEDBACK = 8
"""The logit that an entry gains for each unit of its likeness to the best matches of an action or a clip."""
FEEDBACK_MATCHES, FEEDBACK_SLACK = 5, 0.15
"""Entries that are within the slack of being as like the best matches as those are themselves gain, and others lose."""


@dataclass(frozen=True)
class Reading:
    """What a text means."""

    distinct: Floats
    """SigLIP's vector, less what all phrases share."""
    whole: Floats
    motion: Floats
    """X-CLIP's."""
    action: float
    """From 0, for a thing, to 1."""

    @classmethod
    def of(cls, lexicon: Lexicon, vectors: Floats) -> "Reading":
        """From SigLIP's vectors for the text's `captions`."""
        plain, whole = vectors[0], unit(vectors.mean(axis=0))
        distinct, motion = np.split(lexicon.joint(whole, unit(lexicon.translated(plain))) / SCALE, [PICTURE_WIDTH])
        movement = lexicon.probes["movement"] @ np.append(lexicon.meaning(plain), 1)
        return cls(distinct, whole, motion, float(np.interp(movement, ACTION_RANGE, (0, 1))))

    def query(self) -> Query:
        distinct, whole, motion, rival, bias = (1 - self.action) * THING + self.action * ACTION
        picture = distinct * self.distinct + whole * self.whole
        return Query(picture, motion * self.motion, rival, bias, feedback=FEEDBACK * self.action)


def captions(text: str) -> list[str]:
    return [text, f"a video of {text}"]


async def text_query(encoders: Encoders, text: str) -> Query:
    pool = encoders.pool
    reading = (pool.run(Priority.REQUEST, encoders.siglip.texts, [caption]) for caption in captions(text))
    return Reading.of(encoders.lexicon, np.vstack(await asyncio.gather(*reading))).query()


def example_query(example: Entries, *, is_photo: bool) -> Query:
    """Longer entries count for more."""
    lengths_s = np.clip(example["end_s"] - example["start_s"], 0.1, 10)
    picture, motion = (unit(lengths_s @ vectors) for vectors in vectors_of(example))
    picture_weight, motion_weight, bias = LIKE_PHOTO if is_photo else LIKE_CLIP
    return Query(picture_weight * picture, motion_weight * motion, 0, bias, feedback=0 if is_photo else FEEDBACK)


def feedback(query: Query, ranked: Entries) -> Floats:
    """What to add to the logits of entries that are best first, so that those like the best ones rise."""
    like_best = example_query(ranked[:FEEDBACK_MATCHES], is_photo=False)
    likeness = (logits(ranked, like_best) - like_best.bias) / LIKE_CLIP[:2].sum()
    return np.asarray(query.feedback * (likeness - likeness[:FEEDBACK_MATCHES].mean() + FEEDBACK_SLACK))
