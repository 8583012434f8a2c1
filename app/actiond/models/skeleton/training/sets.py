"""Labelled motions: read from a file of skeletons, or taken from video by the serving code."""

import hashlib
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from actiond.core.errors import InvalidError
from actiond.core.labels import check_label
from actiond.models.base import Encoded, Model
from actiond.models.cards import SHIPPED, Card, shipped_cards
from actiond.models.install import install
from actiond.models.skeleton import model as skeleton
from actiond.models.skeleton.layouts import BODY_13, COCO_17, KINECT_20, Layout
from actiond.models.skeleton.motion import JointMotion
from actiond.models.skeleton.pose.tracking import tracks_in
from actiond.models.training.request import TrainingRequest
from actiond.video.datasets import SPLITS, Clip
from actiond.video.file import VideoFile
from actiond.video.sampling import cover

LAYOUTS = {len(layout.joints): layout for layout in (BODY_13, COCO_17, KINECT_20)}
MOST_WINDOWS = 8
"""A long clip gives this many examples, spread over all of it."""
OCCLUDED = 0.1
"""The visibility of a joint that a file marks as unseen and places all the same."""


@dataclass(frozen=True)
class LabelledMotion:
    motion: JointMotion
    label: str
    split: str = ""
    group: str = ""
    clip: Clip | None = None


def read_skeletons(path: Path) -> tuple[Layout, list[LabelledMotion]]:
    """Read an `.npz` file, whose arrays docs/skeleton.md describes."""
    try:
        with np.load(path) as file:
            return _parse(dict(file))
    except KeyError as error:
        raise InvalidError(f"{path} has no array {error}. It needs joints, lengths and label.") from None
    except (OSError, EOFError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InvalidError(f"{path} cannot be read as skeletons: {error}. See docs/skeleton.md.") from None


def _parse(arrays: Mapping[str, np.ndarray]) -> tuple[Layout, list[LabelledMotion]]:
    joints, lengths = arrays["joints"].astype(np.float32), arrays["lengths"]
    if joints.ndim != 3 or not np.isfinite(joints).all():
        raise ValueError("joints must be finite numbers shaped (frames, joints, values)")
    if lengths.sum() != len(joints) or lengths.min() < 1:
        raise ValueError(f"lengths must be positive and add up to the {len(joints)} frames in joints")
    layout = _layout(arrays, joints.shape[1])
    sequences = np.split(_with_visibility(joints, layout), lengths.cumsum()[:-1])
    columns = [arrays["label"], *(arrays.get(name, np.full(len(lengths), "")) for name in ("split", "group"))]
    if any(column.shape != lengths.shape for column in columns):
        raise ValueError(f"label, split and group need one value for each of the {len(lengths)} sequences")
    labels, splits, groups = (column.astype(str).tolist() for column in columns)
    if unknown := set(splits) - {"", *SPLITS}:
        raise ValueError(f"a split is {min(unknown)!r} and not train, val or test")
    return layout, [
        LabelledMotion(
            JointMotion(np.arange(len(sequence), dtype=float), sequence),
            check_label(label),
            SPLITS.get(split, ""),
            group,
        )
        for sequence, label, split, group in zip(sequences, labels, splits, groups, strict=True)
    ]


def _layout(arrays: Mapping[str, np.ndarray], count: int) -> Layout:
    if "parents" in arrays:
        names = tuple(arrays.get("names", np.arange(count)).astype(str).tolist())
        if len(set(names)) != count:
            raise ValueError(f"names must give each of the {count} joints a name of its own")
        layout = Layout(names, tuple(arrays["parents"].tolist()))
    elif count in LAYOUTS:
        layout = LAYOUTS[count]
    else:
        raise ValueError(f"no layout with {count} joints is built in, so it needs parents")
    dimensions = int(arrays.get("dimensions", layout.dimensions))
    if dimensions not in (2, 3):
        raise ValueError(f"dimensions is {dimensions} and not 2 or 3")
    return replace(layout, dimensions=3 if dimensions == 3 else 2)


def _with_visibility(joints: np.ndarray, layout: Layout) -> np.ndarray:
    if joints.shape[2] == layout.dimensions:
        return np.pad(joints, [(0, 0), (0, 0), (0, 1)], constant_values=1)
    if joints.shape[2] != layout.dimensions + 1:
        raise ValueError(f"a joint must have {layout.dimensions} coordinates, and may have a visibility after them")
    reach = np.abs(joints[..., :-1]).max(axis=-1)
    placed = reach > 0.02 * np.median(reach)  # placeholders lie at the origin, or a pixel from it
    joints[..., -1] = joints[..., -1].clip(placed * OCCLUDED, 1)
    return joints


def shipped_card() -> Card:
    """It names the pose networks and the sampling that every skeleton model shares."""
    return shipped_cards()["skeleton-gcn"]


def samples_from_video(clips: Sequence[Clip], request: TrainingRequest) -> list[LabelledMotion]:
    """The most prominent person in each window of each clip, in COCO order. Poses are cached between runs."""
    card, settings = shipped_card(), request.settings
    model = skeleton.load(card, install(card, SHIPPED / str(card.weights), settings))
    cache = settings.cache_dir / f"poses-{card.version}"
    cache.mkdir(exist_ok=True)
    samples: list[LabelledMotion] = []
    with ThreadPoolExecutor(max(settings.workers, 1)) as pool:
        for done, found in enumerate(pool.map(lambda clip: _samples(clip, model, cache), clips), 1):
            samples += found
            if done % 100 == 0:
                request.say(f"Poses: {done} of {len(clips)} clips")
    if empty := len(set(clips) - {sample.clip for sample in samples}):
        request.say(f"Nobody was found in {empty} of the {len(clips)} clips; they are left out.")
    return samples


def _samples(clip: Clip, model: Model, cache: Path) -> list[LabelledMotion]:
    stat = clip.path.stat()
    key = clip.path.resolve(), stat.st_size, stat.st_mtime_ns, clip.start_s, clip.duration_s, clip.region
    path = cache / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.npz"
    if not path.exists():
        arrays = [array for motion in _motions(clip, model) for array in (motion.times, motion.joints)]
        with tempfile.NamedTemporaryFile(dir=cache, delete=False) as partial:
            np.savez(partial, *arrays)
        Path(partial.name).replace(path)
    with np.load(path) as file:
        arrays = list(file.values())
    motions = map(JointMotion, arrays[::2], arrays[1::2])
    return [LabelledMotion(motion, clip.label, clip.split, clip.group or str(clip.path), clip) for motion in motions]


def _motions(clip: Clip, model: Model) -> Iterator[JointMotion]:
    sampling = model.card.sampling
    try:
        video = VideoFile(clip.path, sampling.view(clip.region), start_s=clip.start_s, duration_s=clip.duration_s)
    except InvalidError as error:
        raise InvalidError(f"{clip.path}: {error}") from None
    with closing(video):
        for span in cover(video.span(), window_s=sampling.window_s, most=MOST_WINDOWS):
            video.plan([span], sampling.frames, cheap=False, memory=1)
            frames = video.take(sampling.frames)
            window = list(map(Encoded, (frame.time_s for frame in frames), model.encoder()(frames)))
            yield from (track.motion() for track in tracks_in(window)[:1])
