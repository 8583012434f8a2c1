"""Labels as people type them."""

import re
import unicodedata

MAX_LENGTH = 200
MAX_LABELS = 1000
JOINERS = "\u200c\u200d"
"""Invisible, but part of the spelling in some scripts and emoji."""
BACKGROUND = "none"
"""The label of examples in which nothing of interest happens."""


def tidy(text: str) -> str:
    """One spelling for text that looks the same: composed, single-spaced, and without invisible characters."""
    visible = (c for c in " ".join(text.split()) if unicodedata.category(c) not in ("Cc", "Cf", "Cs") or c in JOINERS)
    return unicodedata.normalize("NFC", "".join(visible)).strip()


def check_label(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"the label {text[:40]!r}... is over {MAX_LENGTH} characters; shorten it")
    if not (label := tidy(text)):
        raise ValueError("a label is empty; remove it or name an action")
    return label


def same_key(label: str) -> str:
    """Equal for labels that differ only in letter case, or in `_` for a space."""
    return unicodedata.normalize("NFKC", tidy(label.replace("_", " "))).casefold()


def distinct(labels: list[str]) -> list[str]:
    first: dict[str, str] = {}
    for label in labels:
        first.setdefault(same_key(label), label)
    return list(first.values())


def gerund(label: str) -> str:
    """`kick ball` as `kicking ball`, which is how actions are usually captioned; unchanged if it has an -ing word."""
    if re.search(r"\w{3}ing\b", label):
        return label
    verb, space, rest = label.partition(" ")
    if re.fullmatch("[^aeiou]*[aeiou][^aeiouwxy]", verb):
        verb += verb[-1]
    return f"{re.sub('(?<!e)e$', '', verb)}ing{space}{rest}"
