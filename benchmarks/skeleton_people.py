"""What skeleton-gcn costs per frame on one core, and whether a person's label survives company.

python -m benchmarks.skeleton_people
"""

import time

import numpy as np

from harness.data import everyday_clips
from harness.people import encode, load_model, read_frames, side_by_side

CLIPS = 80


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
