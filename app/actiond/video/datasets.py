"""Labelled clips, from a folder per label or a CSV list, as people really save them."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from actiond.core.errors import InvalidError
from actiond.core.labels import same_key, tidy
from actiond.core.regions import WHOLE, Region
from actiond.schema.options import parse_region
from actiond.video.lists import SPLITS as SPLITS
from actiond.video.lists import VIDEO_SUFFIX, parse_seconds, read_list


@dataclass(frozen=True)
class Clip:
    path: Path
    label: str
    split: str = ""
    """`train`, `val`, `test`, or empty."""
    group: str = ""
    """Clips of one group share a person or a source video, so they stay on one side of any split."""
    start_s: float = 0
    duration_s: float | None = None
    region: Region = WHOLE


def read_dataset(data: Path) -> list[Clip]:
    if not data.exists():
        raise InvalidError(f"{data} does not exist. Give a folder with a subfolder per label, or a CSV list.")
    clips = list(_from_folder(data) if data.is_dir() else _from_list(data))
    if not clips:
        raise InvalidError(f"{data} has no clips. Give a folder with a subfolder per label, or a CSV list.")
    spellings: dict[str, str] = {}
    return [replace(clip, label=spellings.setdefault(same_key(clip.label), clip.label)) for clip in clips]


def training_part(clips: list[Clip]) -> list[Clip]:
    return [clip for clip in clips if clip.split in ("train", "")]


def testing_part(clips: list[Clip]) -> list[Clip]:
    """The test split; failing that, the validation split; failing that, everything."""
    return [c for c in clips if c.split == "test"] or [c for c in clips if c.split == "val"] or clips


def find_videos(folder: Path) -> Iterator[Path]:
    """The video files under `folder`, in order, without the litter of file managers and archivers."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_litter(name))
        paths = (Path(parent, name) for name in sorted(files) if not _is_litter(name))
        yield from (path for path in paths if VIDEO_SUFFIX.fullmatch(path.suffix))


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def _from_folder(folder: Path) -> Iterator[Clip]:
    subfolders = sorted(path for path in folder.iterdir() if path.is_dir() and not _is_litter(path.name))
    by_split = all(path.name.lower() in SPLITS for path in subfolders)
    for subfolder in subfolders:
        if by_split:
            yield from (replace(clip, split=SPLITS[subfolder.name.lower()]) for clip in _from_folder(subfolder))
        else:
            yield from (Clip(path, tidy(subfolder.name.replace("_", " "))) for path in find_videos(subfolder))


def _from_list(file: Path) -> Iterator[Clip]:
    finder = _Finder(file.parent)
    for line, fields in read_list(file).items():
        try:
            yield _clip(fields, finder)
        except ValueError as error:
            raise InvalidError(f"{file}, line {line}: {error}.") from None


def _clip(fields: dict[str, str], finder: "_Finder") -> Clip:
    for name in ("path", "label"):
        if not fields.get(name):
            raise ValueError(f"there is no {name}; a row is path,label[,split][,group]")
    split = fields.get("split", "").lower()
    if split and split not in SPLITS:
        raise ValueError(f"the split is {split!r}; write train, val or test, or name the columns in a first row")
    start_s, end_s = _seconds(fields, "start_s") or 0, _seconds(fields, "end_s")
    duration_s = _seconds(fields, "duration_s") if end_s is None else end_s - start_s
    if duration_s is not None and duration_s <= 0:
        raise ValueError("the clip ends before it starts; leave the cell empty for the rest of the video")
    return Clip(
        finder.find(fields["path"]),
        tidy(fields["label"]),
        SPLITS.get(split, ""),
        tidy(fields.get("group", "")).casefold(),
        start_s,
        duration_s,
        parse_region(fields["region"]) if fields.get("region") else WHOLE,
    )


def _seconds(fields: dict[str, str], name: str) -> float | None:
    if not (text := fields.get(name)):
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{name} is {text!r}, whose comma may mark thousands or decimals; write it without one")
    seconds = parse_seconds(text)
    if seconds is None:
        raise ValueError(f"{name} is {text!r}; write a number of seconds, such as 12.5, or hours:minutes:seconds")
    return seconds


class _Finder:
    """Finds the file that a path means, even if it was typed on a system that ignores letter case."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def find(self, text: str) -> Path:
        typed = Path(text.replace("\\", "/")).expanduser()
        # `C:\clips\wave\1.mp4` was written on another machine: look for its tail beside the list.
        on_drive = typed.parts[0].endswith(":") if typed.parts else False
        tails = [typed.parts[skip:] for skip in range(1, len(typed.parts))] if on_drive else [typed.parts]
        for parts in tails:
            path: Path | None = self._root
            for part in parts:
                path = path and self._child(path, part)
            if path and path.is_file():
                return path
        raise ValueError(f"there is no file {text!r}; paths are taken from the list's own folder")

    def _child(self, folder: Path, name: str) -> Path | None:
        if (folder / name).exists():
            return folder / name
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for path in folder.iterdir() if folder.is_dir() else ():
                listing.setdefault(_folded(path.name), []).append(path)
        matches = self._listings[folder].get(_folded(name), [])
        if len(matches) > 1:
            raise ValueError(f"{name!r} could be {matches[0].name} or {matches[1].name}; match its letter case")
        return matches[0] if matches else None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
