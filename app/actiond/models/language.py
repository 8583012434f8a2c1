"""Whether a label is English, which is all that the text encoder reads."""

import re
from collections.abc import Collection
from functools import cache

import numpy as np
from numpy.typing import NDArray
from spellchecker import SpellChecker

LANGUAGES = {"es": "Spanish", "fr": "French", "de": "German", "it": "Italian", "pt": "Portuguese"}


def is_readable(label: str) -> bool:
    """Whether an English text encoder could make anything of `label`: it has letters, and all are plain Latin."""
    letters = [character for character in label if character.isalpha()]
    return bool(letters) and all(character.isascii() for character in letters)


def words_of(text: str) -> set[str]:
    return set(re.findall("[a-z]+", text.casefold()))


def foreign_language(label: str, *, borrowed: Collection[str] = ()) -> str | None:
    """A language that has all of the label's words, if English lacks one. `borrowed` words count as English."""
    words = words_of(label)
    if _has("en", [word for word in words if word not in borrowed]):
        return None
    return next((name for code, name in LANGUAGES.items() if _has(code, words)), None)


def _has(code: str, words: Collection[str]) -> bool:
    if not words:
        return True
    known, asked = _dictionary(code), _hashes(words)
    return bool((known.take(known.searchsorted(asked), mode="clip") == asked).all())


@cache
def _dictionary(code: str) -> NDArray[np.int64]:
    """Hashes take a tenth of the words' memory."""
    return np.sort(_hashes(SpellChecker(language=code).word_frequency.dictionary))


def _hashes(words: Collection[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, words), np.int64)
