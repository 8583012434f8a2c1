"""This machine's data folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from actiond.core.errors import UnavailableError


def make_data_folder(folder: Path) -> Path:
    """Only its owner may read it, since cameras' passwords are kept there."""
    with writing_to(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Explain a full disk, or a folder that is read-only or someone else's."""
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"The folder {folder} cannot be written to ({error.strerror}). "
            "Make room in it, make it writable, or choose another ACTIOND_DATA_DIR."
        ) from None
