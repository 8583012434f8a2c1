from dataclasses import replace

import numpy as np
import pytest

from actiond.core.errors import InvalidError
from actiond.models.catalog import Catalog
from actiond.models.loader import Loader
from actiond.models.training.request import TrainingRequest
from actiond.training.architectures import train
from actiond.video.frames import Poses
from harness.figures import jumping_jacks
from harness.people import encode, read_frames
from tests.conftest import need_module

need_module("torch")

SMALL = {"widths": "8,16", "frames": "8", "search_epochs": "8"}


@pytest.fixture
def asking(settings, tmp_path):
    """Makes a request for a small network, with checkpoints in a folder of the test's own."""

    def request(data, **changes):
        own = settings.model_copy(update={"cache_dir": tmp_path}) if data.suffix == ".npz" else settings
        return replace(TrainingRequest("skeleton-gcn", data, "skeleton-test", own, epochs=20, options=SMALL), **changes)

    return request


async def served(trained, settings):
    catalog = Catalog(settings)
    await catalog.add(trained.card, trained.weights)
    return await Loader(settings, catalog).load(trained.card)


@pytest.mark.anyio
async def test_a_model_trained_on_skeletons_serves_keypoints(asking, skeleton_file, settings):
    trained = train(asking(skeleton_file()))
    assert trained.card.accuracy == {"validation": 100, "test": 100}
    model = await served(trained, settings)
    frames = [Poses(number / 8, [person], 1) for number, person in enumerate(jumping_jacks(frames=12))]
    assert trained.card.labels[model.score(encode(model.keypoint_encoder(), frames)).best] == "jacks"


@pytest.mark.anyio
async def test_a_model_trained_on_video_serves_video(asking, data, settings, tmp_path):
    paths = {name: sorted((data / "ucf18" / name).glob("*_c01.mp4"))[:5] for name in ("JumpingJack", "PushUps")}
    (tmp_path / "clips.csv").write_text("".join(f"{path},{name}\n" for name in paths for path in paths[name][:4]))
    model = await served(train(asking(tmp_path / "clips.csv", epochs=25, validation_share=0)), settings)
    answers = [model.score(encode(model.encoder(), read_frames(model, paths[name][4]))).best for name in paths]
    assert [model.card.labels[answer] for answer in answers] == list(paths)


@pytest.mark.anyio
async def test_any_layout_trains_and_one_that_video_cannot_give_says_so(asking, skeleton_file, settings):
    with np.load(skeleton_file()) as file:
        arm = file["joints"][:, [5, 7, 9]]
    trained = train(asking(skeleton_file(joints=arm, parents=[0, 0, 1], dimensions=3)))
    assert trained.card.accuracy["test"] == 100
    with pytest.raises(InvalidError, match="neither video nor COCO"):
        (await served(trained, settings)).encoder()


@pytest.mark.parametrize("one_module", [False, True])
def test_the_search_chooses_modules_for_each_layer(asking, skeleton_file, one_module):
    lines = []
    card = train(asking(skeleton_file(), search=True, one_module=one_module, say=lines.append)).card
    first, second = card.network["mixtures"]
    assert first != second
    assert all(len(mixture) < 8 and sum(mixture.values()) == pytest.approx(1, abs=0.01) for mixture in (first, second))
    assert any("architectures reused" in line for line in lines)
    assert card.accuracy["test"] == 100


def test_an_interrupted_search_resumes_to_the_same_model(asking, skeleton_file):
    def interrupt(line):
        if "Epoch 6/8" in line:
            raise KeyboardInterrupt

    request, lines = asking(skeleton_file(), search=True, epochs=1), []
    whole = train(replace(request, name="whole"))
    with pytest.raises(KeyboardInterrupt):
        train(replace(request, say=interrupt))
    resumed = train(replace(request, resume=True, say=lines.append))
    assert lines[0].startswith("Search: Epoch 6/8")
    assert (resumed.card.network, resumed.weights) == (whole.card.network, whole.weights)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"label": None}, "no array 'label'"),
        ({"label": ["one"] * 48}, "at least two actions"),
        ({"label": ["a", "b"]}, "one value for each"),
        ({"lengths": [1] * 48}, "add up to the 504 frames"),
        ({"split": ["holdout"] * 48}, "a split is 'holdout'"),
        ({"joints": np.full((504, 17, 3), np.nan)}, "finite"),
        ({"joints": np.ones((504, 17, 5))}, "2 coordinates"),
        ({"joints": np.ones((504, 9, 2))}, "needs parents"),
        ({"dimensions": 4}, "not 2 or 3"),
        ({"parents": [99] * 17}, "needs a parent from 0 to 16"),
    ],
)
def test_a_bad_file_of_skeletons_is_explained(asking, skeleton_file, arrays, message):
    with pytest.raises(InvalidError, match=message):
        train(asking(skeleton_file(**arrays)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"options": {"modules": "L,X"}}, "modules.*'ST'"),
        ({"options": {"depth": "3"}}, "no such option; the options are widths"),
        ({"options": {"modules": "L"}, "search": True}, "The search chooses"),
        ({"teacher": lambda clips, labels: None}, "A teacher needs video"),
    ],
)
def test_a_bad_setting_is_explained(asking, skeleton_file, changes, message):
    with pytest.raises(InvalidError, match=message):
        train(asking(skeleton_file(), **changes))
