"""Fit the numbers in `models/named/judge.py`, on training clips and the training cameras of `calm`. Paste the output.

What the encoders see is kept between runs; give `--again` after a change to them or to framing.
"""

import pickle
import sys
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
from scipy.optimize import minimize

from actiond.core.arrays import logsumexp, sigmoid
from actiond.models.base import Encoded
from actiond.models.named.judge import Judge
from actiond.models.named.lexicon import shipped_lexicon
from actiond.models.named.reading import LabelReader
from actiond.models.named.sight import see
from actiond.video.file import VideoFile
from actiond.video.frames import View
from harness.data import WORK, clips
from harness.models import load_model
from harness.names import LANGUAGES, PHRASES, calm_cameras, read_all, translated
from harness.siglip import load_siglip

WINDOW_S = 4
HAPPENING = {"ucf18": 1, "jhmdb": 0.5, "translated": 0.45, "fights": 0.3, "ordinary life": 0.6}
NOT_HAPPENING = {"fits the scenery": 8, "fits a street camera": 5, "another action": 2}
"""Each kind of case counts for this much, whatever its size. So a confidence supposes that of the labels asked about,
about one in six is happening, and that most of the others fit the scenery."""
FIGHT = ["fighting", "two people fighting", "una pelea", "打架"]


def look(vtn, siglip, path, counts, start_s=0, duration_s=None):
    """A window, filled in steps as the service fills it."""
    video = VideoFile(path, View(224), start_s=start_s, duration_s=duration_s)
    window = []
    for count in counts:
        frames = video.refine(count, True, [more for more in counts if more > count])
        if frames:
            window += map(Encoded, [frame.time_s for frame in frames], vtn.encoder()(frames), frames)
            window.sort(key=lambda encoded: encoded.time_s)
            sight = see(vtn, siglip, window)
    video.close()
    kept = {name: getattr(sight, name) for name in ("joint", "pictures", "still", "descent")}
    return SimpleNamespace(**kept, activity=window[-1].frame.activity)


def look_at_everything(vtn, siglip):
    """By data set, pairs of a label or kind of scenery, and a window."""
    seen = defaultdict(list)
    for name, counts in (("jhmdb", (2, 4, 8)), ("ucf18", (2, 4))):
        for clip in {(clip.label, clip.group): clip for clip in clips(name, "train")}.values():
            seen[name].append((clip.label, look(vtn, siglip, clip.path, counts)))
    for clip in clips("cctv", "train"):
        seen["cctv"].append((clip.label, look(vtn, siglip, clip.path, (2, 4))))
    for path, scenery in calm_cameras("train"):
        first_s, last_s = VideoFile(path, View(224)).span()
        for start_s in np.arange(first_s, last_s - WINDOW_S + 1, WINDOW_S):
            seen[path.parent.name].append((scenery, look(vtn, siglip, path, (2, 4), start_s, WINDOW_S)))
    return seen


def fit_ranking(seen, judge_of):
    cases = []
    for name in ("jhmdb", "ucf18"):
        labels = sorted({label for label, _ in seen[name]})
        truth = np.array([labels.index(label) for label, _ in seen[name]])
        for language in LANGUAGES:
            judge = judge_of([translated(label, language) for label in labels])
            cases.append((f"{name}, {language}", np.stack([judge.ranks(sight) for _, sight in seen[name]]), truth))

    def loss(weights):
        logits = [(ranks @ weights, truth) for _, ranks, truth in cases]
        return sum((logsumexp(each) - each[np.arange(len(truth)), truth]).mean() for each, truth in logits)

    weights = minimize(loss, np.ones(2)).x
    print(f"RANKING = np.array({weights.round(2).tolist()})")
    for name, ranks, truth in cases:
        print(f"#   {name}: {((ranks @ weights).argmax(axis=1) == truth).mean():.1%}")


def questions(seen, judge_of):
    """Triples of a kind of case, a window and labels."""
    random = np.random.default_rng(0)
    absent, abroad = PHRASES["absent"], PHRASES["absent_abroad"]
    for name in ("jhmdb", "ucf18"):
        labels = sorted({label for label, _ in seen[name]})
        for label, sight in seen[name]:
            others = random.choice([other for other in labels if other != label], 8, replace=False)
            yield name, sight, [label]
            yield "translated", sight, PHRASES["translations"][label]
            yield "another action", sight, list(map(translated, others, 2 * LANGUAGES))
    for label, sight in seen["cctv"]:
        if label == "fight":
            yield "fights", sight, FIGHT
        else:
            yield "fits a street camera", sight, absent["outdoors"] + absent["indoors"] + abroad["outdoors"]
    for folder in ("people", "nobody"):
        for scenery, sight in seen[folder]:
            yield "fits the scenery", sight, absent[scenery] + abroad[scenery]
            if sight.activity > 0.002 and (folder == "nobody" or judge_of(["a person"]).person(sight) > 0.8):
                yield "ordinary life", sight, PHRASES["present"][scenery]


def fit_confidence(seen, judge_of):
    cases = defaultdict(list)
    for kind, sight, labels in questions(seen, judge_of):
        judge = judge_of(labels)
        cases[kind].append(np.column_stack([judge.signs(sight), judge.possible(sight)]))
    cases = {kind: np.concatenate(rows) for kind, rows in cases.items()}

    def loss(weights):
        """Cases count as far as they are possible, so that the signs are not blamed for what a missing person does."""
        total = 0.001 * np.square(weights[:-1]).sum()
        for kind, share in (HAPPENING | NOT_HAPPENING).items():
            logits = cases[kind][:, :-1] @ weights
            total += share * (cases[kind][:, -1] * np.logaddexp(0, -logits if kind in HAPPENING else logits)).mean()
        return total

    weights = minimize(loss, np.zeros(cases["ucf18"].shape[1] - 1)).x
    print(f"CONFIDENCE = np.array({weights.round(3).tolist()})")
    for kind, rows in cases.items():
        print(f"#   {kind}: {(sigmoid(rows[:, :-1] @ weights) * rows[:, -1] >= 0.5).mean():.1%} of {len(rows)} named")


def main():
    vtn, siglip, lexicon = load_model("vtn"), load_siglip(), shipped_lexicon()
    kept = WORK / "named-windows.pickle"
    if "--again" in sys.argv or not kept.exists():
        kept.write_bytes(pickle.dumps(look_at_everything(vtn, siglip)))
    seen = pickle.loads(kept.read_bytes())
    reader, readings = LabelReader(lexicon, vtn.names, siglip), {}

    def judge_of(labels):
        if new := [label for label in labels if label not in readings]:
            readings.update(zip(new, read_all(reader, new), strict=True))
        return Judge(lexicon, [readings[label] for label in labels])

    fit_ranking(seen, judge_of)
    fit_confidence(seen, judge_of)


if __name__ == "__main__":
    main()
