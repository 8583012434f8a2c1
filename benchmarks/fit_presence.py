"""Fit vtn's `[calibration]`, which says whether anything known is happening, on training clips only.

`own` is for the 400 built-in labels and `named` for a user's list. Paste the output into `models/vtn.toml`.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from actiond.core.arrays import sigmoid
from actiond.models.base import Encoded
from actiond.teaching.teacher import blank_windows
from actiond.video.file import VideoFile
from actiond.video.frames import View
from harness.data import KINETICS_NAMES, clips
from harness.models import load_model

ALERTS = ["fighting", "falling down", "climbing a fence", "running", "waving", "smoking", "driving a forklift"]
RIGHT_KEPT = 0.89
"""At the default sensitivity, the built-in labels name this share of the training clips that they rank rightly."""
ABSENT_NULL, LIST_SIZES = 0.95, (1, 3, 10, 30)
"""And a list of labels that don't apply leaves this share of clips unnamed, whatever its size."""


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


def main():
    model, random = load_model("vtn"), np.random.default_rng(0)
    kinetics = list(model.card.labels)

    def summarise(frames):
        return model.summarise([Encoded(0, features) for features in model.encoder()(frames)])

    def watch(some):
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(lambda clip: summarise(VideoFile(clip.path, View(224)).refine(4, True)), some))

    def judge(summary, labels):
        texts = model.read(labels)
        logits = model.logits(summary, texts)
        return labels[logits.argmax()], model.evidence(summary, texts, logits)

    def others(pool, excluded, size=3):
        pool = [label for label in pool if label not in excluded]
        return list(random.choice(pool, size, replace=False))

    actions = list({(c.label, c.group): c for c in clips("ucf18", "train") + clips("jhmdb", "train")}.values())
    seen = list(zip(actions, watch(actions), strict=True))
    calm = watch([clip for clip in clips("cctv", "train") if clip.label == "calm"])
    blank = [summarise(frames) for frames in blank_windows(224)]

    right = [(*judge(summary, kinetics), KINETICS_NAMES.get(clip.label, ())) for clip, summary in seen]
    own = {
        "right answers": ([row for best, row, names in right if best in names], 1, 1),
        "calm": ([judge(summary, kinetics)[1] for summary in calm], 0, 0.7),
        "blank": ([judge(summary, kinetics)[1] for summary in blank], 0, 0.5),
    }
    true_name, true_text, absent = [], [], []
    for clip, summary in seen:
        names = KINETICS_NAMES.get(clip.label, [])
        wrong = others(kinetics, names)
        absent += [judge(summary, others(kinetics, names, size))[1] for size in LIST_SIZES]
        truths = [(true_text, clip.label)] + ([(true_name, judge(summary, names)[0])] if names else [])
        for rows, truth in truths:
            best, row = judge(summary, [truth, *wrong[1:]])
            rows += [row] * (best == truth)
    named = {
        "true Kinetics name": (true_name, 1, 0.4),
        "true free text": (true_text, 1, 0.6),
        "three labels that don't apply": (absent[1 :: len(LIST_SIZES)], 0, 0.5),
        "calm": ([judge(s, others(pool, ()))[1] for s in calm for pool in (ALERTS, kinetics)], 0, 0.4),
        "blank": ([judge(s, others(pool, ()))[1] for s in blank * 5 for pool in (ALERTS, kinetics)], 0, 0.4),
    }
    for kind, groups in {"own": own, "named": named}.items():
        weights = logistic([(np.array(rows), *rest) for rows, *rest in groups.values()])
        if kind == "own":
            weights[-1] -= np.quantile(np.array(groups["right answers"][0]) @ weights, 1 - RIGHT_KEPT)
        else:  # the last two weights are for the log of the list's size, and the intercept
            limits = np.quantile((np.array(absent) @ weights).reshape(-1, len(LIST_SIZES)), ABSENT_NULL, axis=0)
            weights[-2:] -= np.polyfit(np.log(LIST_SIZES), limits, 1)
        print(kind, "=", weights.round(3).tolist())
        for name, (rows, _, _) in groups.items():
            margins = np.array(rows) @ weights
            print(f"#   {name}: {(margins > 0).mean():.0%} of {len(rows)} named, highest {sigmoid(margins.max()):.2f}")


if __name__ == "__main__":
    main()
