"""What `nl-i3d` owes to the order of frames, to its temporal kernels and to its blocks, on both test sets.

python -m benchmarks.ablate_i3d
"""

import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from actiond.models.base import Encoded, Recipe
from actiond.models.cards import SHIPPED, shipped_cards
from actiond.models.fetch import fetch
from actiond.models.resnet import model as resnet
from actiond.models.resnet.build import build
from actiond.video.file import VideoFile
from harness.data import EVERYDAY_ALIASES, clips

CARD = shipped_cards()["nl-i3d"]


def built(folder, **changes):
    """The model, with each tensor whose name contains a keyword replaced by that function of it."""
    weights = load_file(SHIPPED / CARD.weights)
    weights |= {name: change(weights[name]) for part, change in changes.items() for name in weights if part in name}
    folder.mkdir()
    save_file(weights, folder / "weights")
    build(Recipe(CARD, fetch(CARD.source, folder=None, scratch=folder), folder / "weights"), folder)
    return resnet.load(CARD, folder)


def main(scratch):
    shipped = built(scratch / "shipped")
    without_blocks = built(scratch / "blocks", w_z=np.zeros_like)
    flat = built(scratch / "taps", taps=lambda taps: np.tile(np.float32([0, 1, 0]), (len(taps), 1)))
    for name in ("jhmdb", "ucf18"):
        print(name)
        compare(clips(name, "test"), shipped, flat, without_blocks)


def compare(tests, shipped, flat, without_blocks):
    truths = np.array([CARD.labels.index(EVERYDAY_ALIASES.get(clip.label, clip.label)) for clip in tests])
    random, answers = np.random.default_rng(0), {}
    for clip in tests:
        with closing(VideoFile(clip.path, CARD.sampling.view())) as video:
            frames = video.refine(CARD.sampling.frames, False)
        window = [Encoded(0, features) for features in shipped.encoder()(frames)]
        trials = {
            "as shipped": shipped.score(window),
            "frames shuffled": shipped.score([window[place] for place in random.permutation(len(window))]),
            "temporal kernels back at their start": flat.score(window),
            "non-local blocks removed": without_blocks.score(window),
        }
        for name, scores in trials.items():
            answers.setdefault(name, []).append(scores)
    own = np.isin(np.arange(len(CARD.labels)), truths)
    for name, scores in answers.items():
        closed = np.stack([each.probabilities for each in scores]) * own
        right = closed.argmax(axis=1) == truths
        loss = -np.log(closed[np.arange(len(truths)), truths] / closed.sum(axis=1)).mean()
        named = np.mean([each.presence >= 0.5 for each, is_right in zip(scores, right, strict=True) if is_right])
        print(f"{name}: top-1 {right.mean():.1%}, log loss {loss:.3f}, action set on {named:.0%} of the right answers")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
