"""SigLIP 2: pictures and texts as unit vectors, whose dot product says how well they match."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from cachetools import LRUCache
from safetensors.numpy import load_file
from sentencepiece import SentencePieceProcessor

from actiond.core.arrays import Floats, Pixels
from actiond.models.cards import Manifest
from actiond.models.digests import description_digest
from actiond.models.onnx.sessions import open_session
from actiond.video.picture import resize

PATCH, WIDTH = 16, 768
TOKENS = 64
"""Every text is padded or cut to this length."""
REMEMBERED_TEXTS = 8192


def load(card: Manifest, folder: Path) -> "Siglip":
    return Siglip(card, folder)


class Siglip:
    """Its methods block, and may run on several threads at once. A vector never depends on what it was asked with."""

    def __init__(self, card: Manifest, folder: Path) -> None:
        self.digest = description_digest(card)
        """Changes whenever the vectors could."""
        self._pictures = open_session(folder / "pictures.onnx")
        self._positions = load_file(folder / "positions.safetensors")
        self._text = open_session(folder / "text.onnx")
        self._tokenizer = SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self._embedding_scales = np.load(folder / "embedding-scales.npy")
        self._known: LRUCache[str, Floats] = LRUCache(REMEMBERED_TEXTS)
        self._lock = threading.Lock()

    def pictures(self, pictures: Sequence[Pixels], side: int = 224) -> Floats:
        """`(pictures, 768)` for RGB pictures of any size, each squashed to a square of `side`: 224 or 160."""
        vectors = np.empty((len(pictures), WIDTH), np.float32)
        for row, picture in enumerate(pictures):  # a batch is no faster, and its buffers would stay allocated
            vectors[row] = self._pictures.run(None, self.picture_inputs(picture, side))[0][0]
        return vectors

    def texts(self, texts: Sequence[str]) -> Floats:
        """`(texts, 768)`. Letter case is ignored, and so is what follows the first 63 tokens."""
        vectors = np.empty((len(texts), WIDTH), np.float32)
        for row, text in enumerate(texts):
            vectors[row] = self._read(text.lower())
        return vectors

    def has_read(self, text: str) -> bool:
        """Whether `texts` would answer from memory."""
        with self._lock:
            return text.lower() in self._known

    def picture_inputs(self, picture: Pixels, side: int) -> dict[str, np.ndarray]:
        across = side // PATCH
        rows = resize(picture, side, side).reshape(across, PATCH, across, PATCH * 3)
        patches = rows.transpose(0, 2, 1, 3).reshape(1, across * across, -1)
        return {"patches": patches, "positions": self._positions[str(side)]}

    def text_inputs(self, text: str) -> dict[str, np.ndarray]:
        pieces = self._tokenizer.encode(text.encode(errors="ignore"))[: TOKENS - 1]
        tokens = np.full((1, TOKENS), self._tokenizer.pad_id())
        tokens[0, : len(pieces) + 1] = [*pieces, self._tokenizer.eos_id()]
        return {"embeddings": self._embeddings[tokens] * self._embedding_scales[tokens]}

    def _read(self, text: str) -> Floats:
        with self._lock:
            vector = self._known.get(text)
        if vector is None:
            vector = np.asarray(self._text.run(None, self.text_inputs(text))[0][0])
            with self._lock:
                self._known[text] = vector
        return vector
