"""X-CLIP's text tower."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from cachetools import LRUCache
from tokenizers import Tokenizer

from actiond.core.arrays import Floats
from actiond.core.errors import InvalidError
from actiond.models.onnx.sessions import open_session

MAX_TOKENS = 77


class TextTower:
    """Turns labels into vectors, remembering them. Its weights are in memory only while it reads new ones."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._graph = folder / "text.onnx"
        self._known: LRUCache[str, Floats] = LRUCache(8192)
        self._lock = threading.Lock()

    def encode(self, labels: Sequence[str]) -> Floats:
        with self._lock:
            vectors = {label: self._known[label] for label in labels if label in self._known}
            new = sorted(set(labels) - set(vectors), key=len)
            if new:
                session = open_session(self._graph, brief=True)
                for batch in (new[start : start + 32] for start in range(0, len(new), 32)):
                    vectors.update(zip(batch, session.run(None, self._inputs(batch))[0], strict=True))
            self._known.update(vectors)
        return np.stack([vectors[label] for label in labels])

    def _inputs(self, labels: list[str]) -> dict[str, np.ndarray]:
        rows = [self._tokenizer.encode(label).ids for label in labels]
        tokens = np.zeros((len(rows), max(map(len, rows))), np.int64)
        for label, row, ids in zip(labels, tokens, rows, strict=True):
            if len(ids) > MAX_TOKENS:
                raise InvalidError(f"The label {label[:40]!r}... is too long to read. Shorten it.")
            row[: len(ids)] = ids
        return {"tokens": tokens, "ends": np.array([[len(ids) - 1] for ids in rows])}
