"""Action recognition for video files and cameras, on ordinary CPUs.

>>> actiond.classify("clip.mp4").action
'juggling fire'
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["ActiondError", "Hits", "Result", "classify", "search"]

if TYPE_CHECKING:
    from actiond.local import ActiondError, Hits, Result, classify, search
else:

    def __getattr__(name: str) -> object:
        """Imported on first use, since every decoder process imports this package too."""
        if name not in __all__:
            raise AttributeError(f"module 'actiond' has no attribute {name!r}")
        return getattr(import_module("actiond.local"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
