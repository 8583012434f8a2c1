"""`actiond train`, from a list of real clips to a model that is served by name."""

import asyncio
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from actiond.cli import app
from actiond.core.settings import Settings
from actiond.models.catalog import Catalog
from actiond.models.training.request import TrainingRequest
from actiond.training.architectures import PIXEL_ARCHITECTURES
from actiond.video.datasets import read_dataset
from harness.data import clips
from tests.conftest import need_module

need_module("torch")

from actiond.models.resnet.training.presets import PRESETS, configure  # noqa: E402
from actiond.training.teachers import teacher_probabilities  # noqa: E402

SMALL = "backbone=resnet18", "size=64", "frames=4", "width=16", "layers=1", "batch_size=4", "learning_rate=0.01"
LABELS = ["push ups", "surfing"]


@pytest.fixture(scope="module")
def home(data, tmp_path_factory):
    """A folder with a list of five source videos for each of two labels, and room for models."""
    folder = tmp_path_factory.mktemp("training")
    by_group = {clip.group: clip for clip in clips("ucf18", "train")}
    chosen = [clip for label in LABELS for clip in [c for c in by_group.values() if c.label == label][:5]]
    (folder / "clips.csv").write_text("".join(f"{c.path},{c.label},,{c.group}\n" for c in chosen))
    return folder


@pytest.fixture(scope="module")
def actiond(home):
    runner = CliRunner(env={"ACTIOND_DATA_DIR": str(home / "data"), "ACTIOND_CACHE_DIR": str(home / "cache")})
    return lambda *arguments: runner.invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def train(actiond, home):
    def run(architecture, name, *more, settings=(), data=home / "clips.csv"):
        options = [part for setting in (*SMALL, *settings) for part in ("--set", setting)]
        return actiond("train", architecture, data, "--name", name, "--epochs", 8, *options, *more).output

    return run


@pytest.fixture(scope="module")
def first_run(train):
    return train("conv-pool", "first")


def top1(actiond, home, name):
    return json.loads(actiond("eval", name, home / "clips.csv", "--json", "--picture", home / "c.svg").stdout)["top1"]


def card(home, name):
    catalog = Catalog(Settings(data_dir=home / "data"))
    return asyncio.run(catalog.card(name))


def test_training_reports_progress_and_the_model_is_served_by_name(first_run, actiond, home):
    for line in "8 clips to train on, 2 to validate", "Epoch 8/8", "validation top-1", "of PyTorch", "first is ready":
        assert line in first_run
    assert list(card(home, "first").labels) == LABELS
    assert top1(actiond, home, "first") >= 0.8


def test_a_model_with_a_shipped_feature_space_is_null_on_ordinary_footage(train, actiond, home, data):
    assert "is ready" in train("conv-pool", "wary", settings=["backbone=resnet34", "size=224"])
    known = (home / "clips.csv").read_text().split(",")[0]
    ordinary = data / "calm/people/train_door_1.mp4"

    def action(path):
        return json.loads(actiond("classify", path, "--model", "wary", "--duration-s", 2, "--json").stdout)["action"]

    assert action(known) == LABELS[0]
    assert action(ordinary) is None


def test_the_seed_decides_the_weights_and_resuming_repeats_no_epoch(first_run, train, home):
    train("conv-pool", "again")
    assert "Epoch" not in train("conv-pool", "again", "--resume")
    train("conv-pool", "other", "--seed", 1)
    assert card(home, "first").version == card(home, "again").version != card(home, "other").version


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("nl-i3d", ["inflation=3x3x3", "pairwise=concatenation", "run=2"]),
        ("i3d", ["inflation=3x3x3", "frozen=none", "motion=false", "shrink_time=true"]),
        ("cnn-lstm", ["pictures=flow"]),
        ("vtn-resnet34", ["pictures=stacked"]),
    ],
)
def test_each_kind_of_network_learns_its_clips(architecture, settings, train, actiond, home):
    assert f"{architecture}-small is ready" in train(architecture, f"{architecture}-small", settings=settings)
    assert top1(actiond, home, f"{architecture}-small") >= 0.8


def test_several_teachers_are_averaged_and_distilled(first_run, train, home):
    assert "Asking the teacher first" in train("late-pool", "student", "--teacher", "first")
    settings, listed = Settings(data_dir=home / "data", cache_dir=home / "cache"), read_dataset(home / "clips.csv")

    def answers(*teachers):
        return teacher_probabilities(settings, teachers, print, listed[::3], LABELS[::-1])

    assert answers("first").argmax(axis=1).tolist() == [1, 1, 0, 0]
    np.testing.assert_allclose(answers("first", "student"), (answers("first") + answers("student")) / 2, atol=1e-6)


def test_a_teacher_must_know_the_labels(first_run, train, home):
    (home / "renamed.csv").write_text((home / "clips.csv").read_text().replace(",surfing,", ",waves,"))
    assert "first does not know waves" in train(
        "i3d", "x", "--teacher", "first", data=home / "renamed.csv", settings=["inflation=3x3x3"]
    )


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["resnet"], "Choose one of: c2d"),
        (["c2d", "--name", "nl-i3d"], "built-in"),
        (["c2d", "--search"], "nothing to search"),
        (["c2d", "--set", "depth"], "KEY=VALUE"),
        (["c2d", "--set", "depth=3"], "no setting 'depth'"),
        (["c2d", "--set", "dropout=2"], "dropout"),
        (["c2d", "--set", "frozen=res9"], "res2a"),
        (["c2d", "--set", "frozen=none"], "motion=false"),
        (["i3d", "--set", "backbone=resnet18"], "inflation=3x3x3"),
        (["nl-i3d", "--set", "blocks_after=res3a"], "may have res5a"),
    ],
)
def test_a_wrong_command_is_told_what_to_change(arguments, reason, actiond, home):
    result = actiond("train", arguments[0], home / "clips.csv", "--name", "x", *arguments[1:])
    assert result.exit_code == 1
    assert reason in result.output


def test_unusable_data_is_named(train, home):
    rows = (home / "clips.csv").read_text().splitlines()
    (home / "one-label.csv").write_text("\n".join(rows[:3]))
    assert "two labels or more" in train("conv-pool", "x", data=home / "one-label.csv")
    (home / "broken.mp4").write_text("not a video")
    (home / "broken.csv").write_text("\n".join([*rows, "broken.mp4,surfing"]))
    assert "broken.mp4: " in train("conv-pool", "x", data=home / "broken.csv")


def test_every_architecture_has_valid_defaults(home, settings):
    designs = [
        configure(TrainingRequest(name, home, "x", settings))[0].model_dump_json() for name in PIXEL_ARCHITECTURES
    ]
    assert len(set(designs)) == len(PRESETS)
