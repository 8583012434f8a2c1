"""Turn a text or an example into a `Query`. `benchmarks/library_fit.py` shows how the numbers were chosen.

A thing is found by SigLIP. An action is found by both encoders, and counts for more where no known phrase fits better.
X-CLIP reads only English, and slowly, so its vector for a text is worked out from SigLIP's, which reads any language.
"""

from typing import Any

import numpy as np

from actiond.core.arrays import Floats, unit
from actiond.library.entries import PICTURE_WIDTH, Entries, Query, logits, vectors_of
from actiond.models.named.lexicon import SCALE, Lexicon

MOVEMENT_RANGE, PERSON_RANGE = (-0.2, 0.4), (-0.4, 0.2)
"""A text goes from a thing to a person's action as both of these probes of the lexicon go through their ranges."""
LIKE_CLIP = np.array([5, 10, -10])
LIKE_PHOTO = np.array([20, 5, -19])
"""Logistic weights of an entry's two cosines with an example, and of 1."""
FEEDBACK = 8
"""The logit that an entry gains for each unit of its likeness to the best matches of an action or a clip."""
FEEDBACK_MATCHES, FEEDBACK_SLACK = 5, 0.15
"""Entries that are within the slack of being as like the best matches as those are themselves gain, and others lose."""


def text_query(lexicon: Lexicon, text: Floats) -> Query:
    """From SigLIP's vector for the text. The factors are logits for each unit of cosine."""
    distinct, motion = np.split(lexicon.joint(text, unit(lexicon.translated(text))) / SCALE, [PICTURE_WIDTH])
    common = -lexicon.centred(np.zeros_like(text))  # what all texts share; a vague one is near it, and fits anything
    thing = Query(60 * text - 27 * common, 9 * motion, rival=0, bias=-1.85 - 5.4 * float(text @ common))
    action = Query(34 * distinct + 8 * text, 34 * motion, rival=-59, bias=-0.5, feedback=FEEDBACK)
    meaning = np.append(lexicon.meaning(text), 1)
    moves = np.interp(lexicon.probes["movement"] @ meaning, MOVEMENT_RANGE, (0, 1))
    needs_person = np.interp(lexicon.probes["person"] @ meaning, PERSON_RANGE, (0, 1))
    share = float(min(moves, needs_person))
    pairs: list[tuple[Any, Any]] = list(zip(thing, action, strict=True))
    return Query._make((1 - share) * one + share * other for one, other in pairs)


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
