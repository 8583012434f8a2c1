"""What the numbers in `library/queries.py` were chosen by: training clips, and descriptions that are not reported.

It reads the library that `python -m benchmarks.library index` made. Weights are chosen for the best precision, slopes
by logistic regression, and the constant for things so that about 85 % of absent ones stay below a logit of 0 in a
library of 1,500 looks; fewer pass in the 600 that are used here.
"""

import sqlite3
from contextlib import closing

import numpy as np

from actiond.core.arrays import sigmoid
from actiond.library.entries import ENTRY, logits
from actiond.library.queries import text_query
from actiond.models.named.lexicon import shipped_lexicon
from benchmarks.library_sets import LIBRARY, QUERIES, average_precision
from harness.data import clips
from harness.siglip import load_siglip


def training_entries(name):
    """One training clip of each source video, and its first entry."""
    with closing(sqlite3.connect(LIBRARY / "actiond.db")) as database:
        stored = dict(database.execute("SELECT source, entries FROM videos JOIN index_parts ON video = videos.id"))
    some = [clip for clip in {(c.label, c.group): c for c in clips(name, "train")}.values() if clip.path.name in stored]
    return some, np.array([np.frombuffer(stored[clip.path.name], ENTRY)[0] for clip in some])


def best_slope(scores, is_match):
    """By logistic regression. It is 1 if the confidences rise as steeply as they should."""
    inputs, fitted = np.column_stack([scores.ravel(), np.ones(scores.size)]), np.zeros(2)
    for _ in range(25):
        chances = sigmoid(inputs @ fitted)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs
        fitted -= np.linalg.solve(curvature, inputs.T @ (chances - is_match.ravel()))
    return fitted[0]


def main():
    siglip, lexicon = load_siglip(), shipped_lexicon()

    def scored(texts, entries):
        return np.stack([logits(entries, text_query(lexicon, vector)) for vector in siglip.texts(texts)])

    sets = [training_entries(name) for name in ("ucf18", "jhmdb")]
    for name, (some, entries) in zip(("ucf18", "jhmdb"), sets, strict=True):
        labels = sorted({clip.label for clip in some})
        scores, is_match = scored(labels, entries), np.array([[clip.label == each for clip in some] for each in labels])
        rows = zip(scores, is_match, strict=True)
        precision = np.mean([average_precision(right[np.argsort(-row)], right.sum()) for row, right in rows])
        print(f"{name}: mAP {precision:.3f} before feedback, slope {best_slope(scores, is_match):.2f}")

    entries = np.concatenate([entries for _, entries in sets])
    for kind, texts in QUERIES["tuning"].items():
        best = scored(texts, entries).max(axis=1)
        print(
            f"{kind}: the best logits' 10th, 50th and 90th percentiles are {np.percentile(best, [10, 50, 90]).round(1)}"
        )


if __name__ == "__main__":
    main()
