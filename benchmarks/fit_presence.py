"""Fit what tells the built-in models when to say null. It sees training clips and half of the calm cameras.

    python -m benchmarks.fit_presence vtn resnets

Both write their part of `models/ordinary-footage.safetensors`. `vtn` prints the weights for `models/vtn/presence.py`,
and `resnets` writes `models/resnet-examples.safetensors`. Teach `everyday` again after `vtn`.
"""

import asyncio
import tempfile
from unittest.mock import patch

import numpy as np
from safetensors.numpy import load_file, save_file

from actiond.core.arrays import sigmoid, unit
from actiond.core.settings import Settings
from actiond.models.base import Encoded
from actiond.models.familiarity import ORDINARY_FILE, feature_space
from actiond.models.resnet import presence as resnet
from actiond.models.resnet.design import ResNetDesign
from actiond.models.resnet.frames import scorer_inputs, signs_of
from actiond.models.scores import Scores
from actiond.models.shots import shot_of
from actiond.models.vtn.presence import own_signs
from actiond.recognition.engine import Engine
from actiond.schema.options import ClassifyOptions
from actiond.teaching.fitting import blank_windows
from benchmarks import chosen
from benchmarks.nulls import CAMERAS, FITTING, per_label
from harness.data import KINETICS_NAMES, clips, everyday_clips, tuning_clips

CLIPS_PER_LABEL = 10
VECTORS_PER_CAMERA = 8
RIGHT_KEPT = 0.95
"""Before leniency, vtn names this share of the training clips that it ranks rightly."""
MOVING_LENIENCY = 2.5
FIXED_LENIENCY = 1.0
"""Log-odds added for each kind of camera. The training clips are tidy sports footage, and other video scores lower."""


async def served_windows(engine, model, path, measure, **options):
    """What `measure` makes of each window that serving scores. It gives that, and the window's scores."""
    measured = []

    def score(window):
        value, scores = measure(window)
        measured.append(value)
        return scores

    with patch.object(model, "score", score):
        await engine.classify(path, ClassifyOptions(model=model.card.name, **options))
    return measured


async def clip_windows(engine, model, some, measure):
    return [(await served_windows(engine, model, clip.path, measure))[-1] for clip in some]


async def ordinary_sources(engine, model, measure):
    """The windows of each fitting camera, and of each source video of cctv's calm training clips."""
    cameras = [camera for camera in CAMERAS if camera.stem in FITTING]
    sources = {path: await served_windows(engine, model, path, measure, timeline=True) for path in cameras}
    some = [clip for clip in clips("cctv", "train") if clip.label == "calm"]
    for clip, window in zip(some, await clip_windows(engine, model, some, measure), strict=True):
        sources.setdefault(clip.group, []).append(window)
    return list(sources.values())


def thinned(windows):
    """A few, evenly spread. A stream's first windows are too short to count."""
    if len(windows) <= 2 * VECTORS_PER_CAMERA:
        return windows
    return [windows[int(place)] for place in np.linspace(3, len(windows) - 1, VECTORS_PER_CAMERA)]


def save_space(name, actions, ordinary, more=()):
    """`more` vectors count as ordinary footage too, but do not move the centre."""
    tensors = load_file(ORDINARY_FILE) if ORDINARY_FILE.exists() else {}
    centre = (unit(np.array(actions)).mean(axis=0) + unit(np.array(ordinary)).mean(axis=0)) / 2
    tensors[f"{name}.centre"] = centre.astype(np.float16)
    tensors[f"{name}.vectors"] = unit(np.array([*ordinary, *more])).astype(np.float16)
    save_file(tensors, ORDINARY_FILE)
    feature_space.cache_clear()


def logistic(groups):
    """Ridge-penalised logistic weights; each `(rows, target, weight)` group counts as its weight, whatever its size."""
    x = np.concatenate([rows for rows, _, _ in groups])
    y = np.concatenate([np.full(len(rows), target) for rows, target, _ in groups])
    share = np.concatenate([np.full(len(rows), weight / len(rows)) for rows, _, weight in groups])
    penalty = np.diag([0.01] * (x.shape[1] - 1) + [0])
    w = np.zeros(x.shape[1])
    for _ in range(40):
        p = sigmoid(x @ w)
        w -= np.linalg.solve((x.T * share * p * (1 - p)) @ x + penalty, x.T @ (share * (p - y)) + penalty @ w)
    return w


async def vtn(engine):
    model = await engine.loader.load(await engine.catalog.card("vtn"))
    score = model.score

    def measure(window):
        """The arguments of `own_signs`."""
        with patch("actiond.models.vtn.model.own_presence", return_value=1) as asked:
            scores = score(window)
        logits, known, empty, _, video = asked.call_args.args
        return (logits, known, empty, shot_of(window), video), scores

    some = per_label(tuning_clips(), CLIPS_PER_LABEL)
    actions = await clip_windows(engine, model, some, measure)
    sources = await ordinary_sources(engine, model, measure)
    blanks = [measure([Encoded(0, each) for each in model.encoder()(frames)])[0] for frames in blank_windows(224)]

    def save_without(left_out, more=()):
        ordinary = [window[-1] for source in sources if source is not left_out for window in thinned(source)]
        save_space("vtn", [window[-1] for window in actions], ordinary, more)

    calm = []
    for source in sources:  # each must be judged as a camera that the shipped vectors do not hold
        save_without(source)
        calm += [own_signs(*window) for window in source[:: max(len(source) // 30, 1)]]
    save_without(None)
    labels = [model.card.labels[window[0].argmax()] for window in actions]
    right = [
        own_signs(*window)
        for window, label, clip in zip(actions, labels, some, strict=True)
        if label in KINETICS_NAMES[clip.label]
    ]
    groups = {
        "right answers": (np.array(right), 1, 1),
        "calm": (np.array(calm), 0, 1),
        "blank": (np.array([own_signs(*window) for window in blanks]), 0, 0.5),
    }
    weights = logistic(groups.values())
    weights[-1] -= np.quantile(np.array(right) @ weights, 1 - RIGHT_KEPT)
    for name, (rows, _, _) in groups.items():
        print(f"{name}: {(rows @ weights > 0).mean():.0%} of {len(rows)} named before leniency")
    weights[-3:] += FIXED_LENIENCY - MOVING_LENIENCY, 0, MOVING_LENIENCY
    weights[-2] = 1  # a small actor counts against vtn as it does against the ResNet models
    print("WEIGHTS =", weights.round(3).tolist())
    save_without(None, more=[window[-1] for window in blanks])


async def resnets(engine):
    tensors = {}
    for name in "nl-i3d", "conv-pool":  # the others share their frozen units with one of these
        tensors |= await resnet_examples(engine, await engine.loader.load(await engine.catalog.card(name)))
    save_file(tensors, resnet.SHIPPED_EXAMPLES)


async def resnet_examples(engine, model):
    design = ResNetDesign(**model.card.network)
    space = resnet.space_name(design)

    def measure(window):
        frames = [each.features for each in window]
        unscored = Scores.among(np.ones(len(model.card.labels)), 1)
        return signs_of(design, frames, scorer_inputs(frames), shot_of(window)), unscored

    some = per_label(everyday_clips("train"), CLIPS_PER_LABEL)
    examples = await clip_windows(engine, model, some, measure)
    ordinary = [signs for source in await ordinary_sources(engine, model, measure) for signs in thinned(source)]
    # These features show little of what people do, so fights mostly add crowds and overhead views.
    fights = [clip for clip in clips("cctv", "train") if clip.label == "fight"]
    crowds = await clip_windows(engine, model, fights, measure)
    save_space(space, *([signs.appearance for signs in group] for group in (examples, ordinary, crowds)))
    labels = np.array([model.card.labels.index(clip.label) for clip in some])
    _, groups = np.unique([clip.group for clip in some], return_inverse=True)
    tensors = resnet.measure_examples(design, examples, labels, groups)
    print(space, "least margin", tensors[resnet.LEAST_MARGIN], "least prominence", tensors[resnet.LEAST_PROMINENCE])
    # These clips are too varied for the margin that suits a user's few labels; the usual one was set for them.
    tensors[resnet.LEAST_MARGIN] = np.array([feature_space(space).usual_margin], np.float32)
    return {f"{space}.{name}": tensor for name, tensor in tensors.items()}


async def main():
    steps = chosen(__doc__, vtn, resnets)
    with tempfile.TemporaryDirectory() as folder:
        async with Engine.start(Settings(data_dir=folder, store_url=None, workers=1)) as engine:
            for step in steps:
                await step(engine)


if __name__ == "__main__":
    asyncio.run(main())
