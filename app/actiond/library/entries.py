"""An entry of the index: one look's two vectors in four bits a dimension, with its time and place.

A vector is first turned by a fixed rotation, after which all its values are about normal with one spread. Sixteen
evenly spaced levels then keep its cosine with any other to about 0.004, which is as exact as the int8 encoders are.
"""

import hashlib
import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from actiond.core.arrays import Floats, unit

FORMAT = 1
"""Raise it when `ENTRY` or the meaning of a field changes."""
PICTURE_WIDTH, MOTION_WIDTH = 768, 512
STEP = 0.335
"""Between levels, in standard deviations: the spacing with the least error."""
MIDDLE = 7.5
CHUNK = 2048
"""Entries that are scored at a time, which then stay in the processor's cache."""

ENTRY = np.dtype(
    [
        ("picture", "u1", PICTURE_WIDTH // 2),  # SigLIP's
        ("motion", "u1", MOTION_WIDTH // 2),  # X-CLIP's
        ("scales", "<f4", 2),  # which bring each of the two back to length 1
        ("rival", "<f4"),  # how well the best known phrase fits
        ("start_s", "<f4"),
        ("end_s", "<f4"),
        ("box", "<f2", 4),  # zeros unless it is of an actor
        ("frames", "<u2"),  # how many the motion was read from
        ("follows_cut", "<u2"),
    ]
)
Entries = NDArray[np.void]


class Query(NamedTuple):
    """A linear function of an entry, which gives the logit of its being a match."""

    picture: Floats
    motion: Floats
    rival: float
    bias: float
    feedback: float = 0
    """How much the best matches are to raise those that are like them."""


def set_vectors(entries: Entries, pictures: Floats, motions: Floats) -> None:
    """From unit vectors, one for each entry."""
    for column, (name, vectors) in enumerate((("picture", pictures), ("motion", motions))):
        deviations = _rotated(vectors) * math.sqrt(vectors.shape[1])
        levels = np.clip(np.rint(deviations / STEP + MIDDLE), 0, 15)
        high, low = np.split(levels.astype(np.uint8), 2, axis=1)
        entries[name] = high << 4 | low
        entries["scales"][:, column] = 1 / np.linalg.norm(levels - MIDDLE, axis=1)


def vectors_of(entries: Entries) -> tuple[Floats, Floats]:
    """The unit vectors of the pictures, and of the motion. There must be at least one entry."""

    def decoded(codes: np.ndarray) -> Floats:
        levels = np.concatenate([codes >> 4, codes & 15], axis=1).astype(np.float32)
        return unit(np.asarray(cv2.idct(levels - MIDDLE, flags=cv2.DCT_ROWS)) * _signs(levels.shape[1]))

    return decoded(entries["picture"]), decoded(entries["motion"])


def logits(entries: Entries, query: Query) -> Floats:
    scales = entries["scales"]
    pictures = _products(entries["picture"], query.picture) * scales[:, 0]
    motions = _products(entries["motion"], query.motion) * scales[:, 1]
    return np.asarray(pictures + motions + entries["rival"] * query.rival + query.bias, np.float32)


def is_actor(entries: Entries) -> NDArray[np.bool_]:
    return np.asarray(entries["box"].any(axis=-1))


def _products(codes: np.ndarray, vector: Floats) -> Floats:
    """The dot product of `vector` with each row's centred levels. A byte is 16 times its high level plus its low."""
    rotated = _rotated(vector[None])[0]
    high, low = np.split(rotated, 2)
    for_bytes, for_low = high / 16, low - high / 16
    products = np.empty(len(codes), np.float32)
    for start in range(0, len(codes), CHUNK):
        chunk = codes[start : start + CHUNK]
        products[start : start + CHUNK] = chunk.astype(np.float32) @ for_bytes
        products[start : start + CHUNK] += (chunk & 15).astype(np.float32) @ for_low
    return np.asarray(products - MIDDLE * rotated.sum())


def _rotated(vectors: Floats) -> Floats:
    return np.asarray(cv2.dct((vectors * _signs(vectors.shape[1])).astype(np.float32), flags=cv2.DCT_ROWS))


@cache
def _signs(width: int) -> Floats:
    """From a hash, which unlike a random generator gives the same with every version of every library."""
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"actiond").digest(width // 8), np.uint8))
    return np.asarray(2 * bits.astype(np.float32) - 1)
