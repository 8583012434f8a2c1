"""What skeleton-gcn costs per frame on one core, and whether a person's label survives company.

python -m benchmarks.skeleton_people
"""

import time
from contextlib import closing

import numpy as np

from actiond.recognition.families import skeleton
from actiond.recognition.install import install
from actiond.recognition.model import Encoded
from actiond.settings import Settings
from actiond.video.file import VideoFile
from actiond.video.frames import Frame
from actiond.weights.cards import SHIPPED, shipped_cards
from benchmarks.data import everyday_clips

CLIPS = 80


def load_model():
    card = shipped_cards()["skeleton-gcn"]
    return skeleton.load(card, install(card, SHIPPED / card.weights, Settings()))


def read_frames(model, path, **excerpt):
    with closing(VideoFile(path, model.card.sampling.view(), **excerpt)) as video:
        return video.refine(model.card.sampling.frames, False)


def encode(encoder, frames):
    return [Encoded(frame.time_s, features) for frame, features in zip(frames, encoder(frames), strict=True)]


def side_by_side(*clips):
    return [Frame(row[0].time_s, np.hstack([frame.picture for frame in row])) for row in zip(*clips, strict=False)]


def timed(model, frames):
    """The scores, and CPU milliseconds per frame for poses, tracking and the GCN."""
    started = time.process_time()
    scores = model.score(encode(model.encoder(), frames))
    return scores, 1000 * (time.process_time() - started) / len(frames)


def main():
    model, clips = load_model(), everyday_clips("test")
    chosen = [read_frames(model, clips[n].path) for n in np.random.default_rng(0).permutation(len(clips))[:CLIPS]]
    results = [(frames, *timed(model, frames)) for frames in chosen]
    alone = [(frames, scores, ms) for frames, scores, ms in results if len(scores.people) == 1]
    costs = [ms for *_, ms in alone]
    print(f"One person, {len(alone)} clips: mean {np.mean(costs):.1f} ms a frame;", end=" ")
    print(f"median and 90th percentile {np.percentile(costs, [50, 90]).round(1)}")

    named = [(frames, scores.best) for frames, scores, _ in alone if scores.presence >= 0.5]
    both = same = 0
    pairs, costs = list(zip(named[::2], named[1::2], strict=False)), []
    for (left, left_label), (right, right_label) in pairs:
        scores, ms = timed(model, side_by_side(left, right))
        labels = [person.scores.best for person in sorted(scores.people, key=lambda person: person.box)]
        both, same = both + (len(labels) == 2), same + (labels == [left_label, right_label])
        costs.append(ms)
    print(f"{len(pairs)} pairs: two people in {both}, both labels kept in {same}; {np.mean(costs):.1f} ms a frame")


if __name__ == "__main__":
    main()
