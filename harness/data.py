"""The labelled video that the benchmarks read. `ACTIOND_BENCH_DATA` names its folder."""

import os
from dataclasses import replace
from pathlib import Path

from platformdirs import user_cache_path

from actiond.video.datasets import Clip, read_dataset

DATA = Path(os.environ.get("ACTIOND_BENCH_DATA", Path(__file__).parents[2] / "shared" / "data"))
WORK = user_cache_path("actiond-benchmarks", ensure_exists=True)
"""Where made-up videos and the converted peer are kept between runs."""

ROOM = DATA / "formats/intel_static_camera/one-by-one-person-detection.mp4"
"""A fixed camera on a room that is empty for its first 3 s, and that people then enter one by one."""

_BASKETBALL = ["shooting basketball", "playing basketball", "dribbling basketball", "dunking basketball"]
KINETICS_NAMES = {
    "basketball": _BASKETBALL,
    "biking": ["riding a bike", "riding mountain bike"],
    "body weight squats": ["squat"],
    "brush hair": ["brushing hair"],
    "clap": ["clapping", "applauding"],
    "diving": ["springboard diving"],
    "golf": ["golf driving", "golf chipping", "golf putting"],
    "jump rope": ["skipping rope"],
    "kick ball": ["kicking soccer ball", "shooting goal (soccer)", "kicking field goal"],
    "lunges": ["lunge"],
    "pull ups": ["pull ups"],
    "pullup": ["pull ups"],
    "push ups": ["push up"],
    "shoot ball": _BASKETBALL,
    "shoot bow": ["archery"],
    "sky diving": ["skydiving"],
    "surfing": ["surfing water"],
    "swing": ["swinging on something"],
    "swing baseball": ["hitting baseball"],
    "trampoline jumping": ["bouncing on trampoline"],
    "walking with dog": ["walking the dog"],
}
"""The JHMDB and ucf18 classes that Kinetics has too. Their training clips stand in for Kinetics when tuning."""


def clips(name: str, split: str | None = None) -> list[Clip]:
    return [clip for clip in read_dataset(DATA / name / "clips.csv") if split in (None, clip.split)]


def tuning_clips() -> list[Clip]:
    """One training clip per source video, of the classes in `KINETICS_NAMES`."""
    training = clips("ucf18", "train") + clips("jhmdb", "train")
    return list({(c.label, c.group): c for c in training if c.label in KINETICS_NAMES}.values())


EVERYDAY_ALIASES = {"pullup": "pull ups", "shoot ball": "basketball"}


def everyday_clips(split: str) -> list[Clip]:
    """everyday-37: JHMDB split 1 and ucf18, with the two classes that they share merged."""
    both = clips("jhmdb", split) + clips("ucf18", split)
    return [replace(clip, label=EVERYDAY_ALIASES.get(clip.label, clip.label)) for clip in both]


FITTING_CAMERAS = (
    *("autostrade_2", "car_park_1", "field_horses", "highway_shadows", "residential_street"),
    *("atrium", "hall_overhead", "shop_front", "stairs_sitting", "train_door_1", "train_door_3"),
)


def calm_files(*, for_fitting: bool | None = None) -> list[Path]:
    """The recordings of ordinary life: those that `watch` was fitted on, the others, or all."""
    paths = sorted((DATA / "calm").glob("*/*"))
    return [path for path in paths if for_fitting in (None, path.stem in FITTING_CAMERAS)]
