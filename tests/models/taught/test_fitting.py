import tracemalloc

import numpy as np

from actiond.models.base import Part
from actiond.models.taught import fitting
from actiond.models.taught.fitting import fit
from actiond.models.taught.lesson import Lesson

PARTS = Part(32, "look"), Part(16, "change", 0.25), Part(4, "measures"), Part(1, "activity")


def lesson_of(examples, *, windows=6, labels=4):
    """Classes that overlap, so that some held-out answers are wrong. The first is twice as common as the others."""
    random = np.random.default_rng(0)
    width = sum(part.size for part in PARTS)
    classes = np.repeat(np.arange(examples) % (labels + 1) % labels, windows)
    rows = random.normal(0, 0.4, (labels, width))[classes] + random.normal(size=(len(classes), width))
    groups = np.arange(len(rows)) // windows
    return Lesson(rows.astype(np.float32), classes, groups, PARTS, None, rows[:0], labels)


def test_both_systems_give_the_same_head_and_nearly_the_same_held_out_answers(monkeypatch):
    lesson = lesson_of(150)
    by_rows, scores_by_rows = fit(lesson)
    monkeypatch.setattr(fitting, "MOST_ROWS_SOLVED", 0)
    by_features, scores_by_features = fit(lesson)
    assert np.abs(by_features.weights - by_rows.weights).max() < 1e-3
    assert np.abs(scores_by_features - scores_by_rows).max() < 0.05
    assert 0.5 < np.mean(scores_by_rows.argmax(axis=1) == lesson.classes) < 0.99


def test_the_most_examples_need_no_matrix_of_rows_by_rows():
    lesson = lesson_of(3000)
    tracemalloc.start()
    try:
        fit(lesson)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 50e6  # such a matrix would take 2.6 GB
