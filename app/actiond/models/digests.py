"""Names that change whenever what they stand for could: with a model's card, and with the code behind it."""

import hashlib
import re
from functools import cache
from pathlib import Path

from actiond.models.cards import Manifest

MODELS = Path(__file__).parent

_IMPORT = re.compile(r"from actiond\.models\.([\w.]+) import (?:\(([^)]*)\)|(.*))")


def build_digest(card: Manifest) -> str:
    """Stands for the files that the model is served from."""
    return _short(card.digest + _code_digest(f"{card.family}.build"))


def description_digest(card: Manifest) -> str:
    """Stands for what the model makes of any window, and so for descriptions and vectors that are kept."""
    return _short(build_digest(card) + _code_digest(f"{card.family}.model"))


@cache
def _code_digest(module: str) -> str:
    """Of a module, and all that it imports from the families' and helpers' folders. Nothing is imported for it."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        path = MODELS.joinpath(*name.split(".")).with_suffix(".py")
        if name in sources or path.parent == MODELS or not path.is_file():
            continue
        sources[name] = path.read_text("utf-8")
        for package, bracketed, listed in _IMPORT.findall(sources[name]):
            waiting.append(package)
            waiting += [f"{package}.{member}" for member in re.findall(r"\w+", bracketed or listed)]
    return _short(repr(sorted(sources.items())))


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
