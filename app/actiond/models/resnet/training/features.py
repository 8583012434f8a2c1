"""Run the frozen part of a network over the training clips once, with the serving code, and keep what it gives."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from actiond.core.arrays import Floats
from actiond.core.errors import InvalidError
from actiond.models.onnx.sessions import open_session
from actiond.models.resnet.design import ResNetDesign
from actiond.models.resnet.frames import FrameEncoder, scorer_inputs, signs_of
from actiond.models.resnet.graphs.encoder import frame_encoder, range_finder
from actiond.models.resnet.imagenet import Weights
from actiond.models.resnet.training.presets import TrainingConfig
from actiond.models.shots import shot_of_frames
from actiond.video.datasets import Clip
from actiond.video.file import VideoFile
from actiond.video.frames import Frame
from actiond.video.sampling import cover

MOST_WINDOWS = 8
CALIBRATION_CLIPS = 32
REPORTS = 10
CACHE_FORMAT = 2


def read_views(clip: Clip, config: TrainingConfig) -> Iterator[list[Frame]]:
    """Each window of the clip twice: with the frames that serving takes, then with those between them, mirrored."""
    view = config.sampling.view(clip.region)
    try:
        with closing(VideoFile(clip.path, view, start_s=clip.start_s, duration_s=clip.duration_s)) as video:
            spans = cover(video.span(), window_s=config.window_s, most=MOST_WINDOWS)
        for start_s, end_s in spans:
            with closing(VideoFile(clip.path, view, start_s=start_s, duration_s=end_s - start_s)) as video:
                if not (served := video.refine(config.frames, False)):
                    raise InvalidError("No frame of it could be decoded.")
                yield served
                between = video.refine(2 * config.frames, False)
            has_enough = len(served) > 1 and len(between) >= len(served) - 1
            frames = between if has_enough else served
            if config.mirror:
                frames = [replace(frame, picture=np.fliplr(frame.picture).copy()) for frame in frames]
            yield frames
    except (InvalidError, OSError) as error:
        raise InvalidError(f"{clip.path}: {error} Mend it, or take it out of the training data.") from None


def measure_ranges(
    clips: Sequence[Clip], design: ResNetDesign, config: TrainingConfig, imagenet: Weights
) -> dict[str, Floats]:
    """The range of each frozen tensor, as the mean of some frames' own: a rare peak is better clipped than served."""
    if not design.frozen_units:
        return {}
    session = open_session(range_finder(design, imagenet).serialise())
    measured = []
    for clip in clips[:: max(len(clips) // CALIBRATION_CLIPS, 1)]:
        pictures = FrameEncoder(design.pictures, None).pictures(next(read_views(clip, config)))
        measured.append(session.run(None, {"pictures": pictures[None, len(pictures) // 2]}))
    ranges = np.mean(measured, axis=0).astype(np.float16).astype(np.float32)  # rounded, so that reruns find the cache
    return dict(zip((output.name for output in session.get_outputs()), ranges, strict=True))


class FeatureCache:
    """A file for each view of each clip, holding the scorer's inputs and the `Signs` of presence."""

    def __init__(self, root: Path, design: ResNetDesign, config: TrainingConfig, weights: Weights) -> None:
        self._design = design
        self._config = config
        graph = frame_encoder(design, weights).serialise() if design.frozen_units else b""
        self._session = open_session(graph) if graph else None
        shown = config.model_dump_json(include={"size", "frames", "window_s", "mirror"})
        self._folder = root / _digest(
            f"{CACHE_FORMAT} {shown} {design.pictures} {design.motion_features}".encode() + graph
        )
        self._folder.mkdir(parents=True, exist_ok=True)

    def fill(self, clips: Sequence[Clip], *, workers: int, say: Callable[[str], None]) -> list[list[Path]]:
        """Each clip's files, encoding those that an earlier run did not."""
        views: list[list[Path]] = []
        threads = ThreadPoolExecutor(workers)
        try:
            for files in threads.map(self._files, clips):
                views.append(files)
                if len(views) * REPORTS % len(clips) < REPORTS:
                    say(f"Encoded {len(views)}/{len(clips)} clips")
        finally:
            threads.shutdown(cancel_futures=True)
        return views

    def _files(self, clip: Clip) -> list[Path]:
        status = clip.path.stat()
        identity = clip.path.resolve(), status.st_size, status.st_mtime_ns, clip.start_s, clip.duration_s, clip.region
        folder = self._folder / _digest(repr(identity).encode())
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                partial = Path(scratch, "views")
                partial.mkdir()
                for number, frames in enumerate(read_views(clip, self._config)):
                    save_file(self._encode(frames), partial / f"{number:02}.safetensors")
                with suppress(OSError):  # the list may name a clip twice, and the other thread may have won
                    partial.rename(folder)
        return sorted(folder.iterdir())

    def _encode(self, frames: list[Frame]) -> dict[str, np.ndarray]:
        features = FrameEncoder(self._design.pictures, self._session)(frames)
        stretched = np.arange(self._config.frames) * len(frames) // self._config.frames
        inputs = scorer_inputs(features)
        signs = signs_of(self._design, features, inputs, shot_of_frames(frames))
        tensors = {name: array[stretched] for name, array in inputs.items()}
        shot = np.array(astuple(signs.shot), np.float32)
        return tensors | {"picture": signs.picture, "appearance": signs.appearance, "shot": shot}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
