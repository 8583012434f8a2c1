"""Fit a head in closed form, and measure it on examples that it was not fitted to."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from actiond.core.arrays import Floats, logsumexp
from actiond.models.base import Part
from actiond.models.taught.head import STILL, WAVES, Head, activity, looks, split
from actiond.models.taught.lesson import Ints, Lesson, blocks
from actiond.models.taught.ridge import NormalEquations, solve_by_rows

RIDGE = 1.0
MOST_ROWS_SOLVED = 2000
"""Beyond this many, a system with an equation per feature is quicker to solve, and far smaller."""
SHARPNESSES = np.arange(4, 17)
PROTOTYPES_PER_LABEL = 24
MOST_CANDIDATES = 1000
"""A label's prototypes are chosen among this many of its rows."""
MOST_FAMILIAR = 0.6
"""Examples from one camera are all very alike; another person or day must still count as known."""


def fit(lesson: Lesson) -> tuple[Head, Floats | None]:
    """The head, and each row's scores from a head that never saw its group; None if there is only one group."""
    folds = lesson.folds()
    solve = _solve_few if len(lesson.rows) <= MOST_ROWS_SOLVED else _solve_many
    heads = solve(lesson, folds)
    head = next(heads)
    if len(folds) < 2:
        head.least_margin = _least_margin(lesson, [])
        return head, None
    held_out = np.zeros((len(lesson.rows), lesson.class_count))
    likeness = np.zeros(len(lesson.rows))
    margins: list[float] = []
    for fold, fold_head in zip(folds, heads, strict=True):
        for rows in blocks(fold):
            held_out[rows] = fold_head.scores(lesson.descriptions[rows], lesson.parts)
            likeness[rows] = fold_head.likeness(lesson.descriptions[rows], lesson.parts)
        margins += _margins(lesson, fold_head, fold[held_out[fold].argmax(axis=1) == lesson.classes[fold]])
    head.least_margin = _least_margin(lesson, margins)
    head.sharpness = np.array([_best_sharpness(held_out, lesson.classes)], np.float32)
    usual = np.percentile(likeness[lesson.classes < lesson.labels], 5) - 0.03
    head.familiar = np.array([min(usual, MOST_FAMILIAR)])
    return head, held_out


def _margins(lesson: Lesson, head: Head, rows: Ints) -> list[float]:
    """Of those held-out rows whose label the head has examples of."""
    if lesson.space is None:
        return []
    familiarity = head.familiarity(lesson.space)
    known = rows[np.isin(lesson.classes[rows], head.prototype_labels)]
    return [familiarity.margin(looks(lesson.descriptions[row], lesson.parts), lesson.classes[row]) for row in known]


def _least_margin(lesson: Lesson, margins: list[float]) -> Floats:
    if lesson.space is None:
        return np.zeros(0)
    return np.full(lesson.labels, lesson.space.least_margin(np.array(margins)))


def _solve_few(lesson: Lesson, folds: list[Ints]) -> Iterator[Head]:
    """The head of all rows, then one without each fold."""
    for rows in [lesson.rows, *(np.setdiff1d(lesson.rows, fold) for fold in folds)]:
        head = _blank_head(lesson, rows)
        penalties = _penalties(lesson.classes[rows])
        head.weights = solve_by_rows(*_features_and_targets(lesson, head, rows), penalties)
        yield head


def _solve_many(lesson: Lesson, folds: list[Ints]) -> Iterator[Head]:
    """As `_solve_few`, but the folds share the features' centre and spread, which so many rows have settled."""
    head = _blank_head(lesson, lesson.rows)
    penalties = _penalties(lesson.classes)
    width = head.features(lesson.descriptions[:1], lesson.parts).shape[1]
    equations = NormalEquations(width, lesson.class_count)

    def terms(chosen: Ints) -> Iterator[tuple[Floats, Floats, Floats]]:
        for rows in blocks(chosen):
            yield *_features_and_targets(lesson, head, rows), penalties[rows]

    for block in terms(lesson.rows):
        equations.add(*block)
    yield replace(head, weights=equations.solve())
    for fold in folds:
        for block in terms(fold):
            equations.remove(*block)
        prototypes, labels = _prototypes(lesson, np.setdiff1d(lesson.rows, fold))
        yield replace(head, weights=equations.solve(), prototypes=prototypes, prototype_labels=labels)
        for block in terms(fold):
            equations.add(*block)


def _features_and_targets(lesson: Lesson, head: Head, rows: Ints) -> tuple[Floats, Floats]:
    """The targets are what the labels' names leave unexplained."""
    descriptions = lesson.descriptions[rows]
    truths = np.eye(lesson.class_count)[lesson.classes[rows]]
    return head.features(descriptions, lesson.parts), truths - head.by_name(descriptions, lesson.parts)


def _penalties(classes: Ints) -> Floats:
    """One per row, such that a rare class counts as much as a common one."""
    sizes = np.bincount(classes)
    return np.asarray(RIDGE * sizes[classes] / np.median(sizes[sizes > 0]))


def _blank_head(lesson: Lesson, rows: Ints) -> Head:
    """All of a head for these rows but its weights."""
    sums = [lesson.descriptions[block].sum(axis=0) for block in blocks(rows)]
    centre = np.sum(sums, axis=0) / len(rows)
    squares = [np.square(lesson.descriptions[block] - centre).sum(axis=0) for block in blocks(rows)]
    variance = np.sum(squares, axis=0) / len(rows)
    pieces = split(variance, lesson.parts)
    names = np.zeros((lesson.class_count, pieces[0][0].size))
    if lesson.names is not None:
        names[: lesson.labels] = lesson.names
    prototypes, prototype_labels = _prototypes(lesson, rows)
    return Head(
        centre=centre,
        spread=np.concatenate([_spread(part, values) for part, values in pieces]),
        waves=_waves(sum(part.size for part in lesson.parts if part.kind == "measures")),
        names=names,
        weights=np.zeros(0),
        sharpness=np.array([8.0]),
        prototypes=prototypes,
        prototype_labels=prototype_labels,
        blanks=looks(lesson.blanks, lesson.parts),
        familiar=np.array([MOST_FAMILIAR / 2]),
        least_activity=_least_activity(lesson, rows),
    )


def _spread(part: Part, variance: Floats) -> Floats:
    if part.kind == "measures":
        return np.asarray(np.maximum(np.sqrt(variance), 0.02))
    length = np.sqrt(variance.sum()) if part.kind == "change" else 1
    return np.full(part.size, max(length, 0.01))


def _waves(measures: int) -> Floats:
    random = np.random.default_rng(0)
    frequencies = random.normal(0, max(measures, 1) ** -0.5, (measures, WAVES))
    phases = random.uniform(0, 2 * np.pi, WAVES)
    return np.vstack([frequencies, phases])


def _least_activity(lesson: Lesson, rows: Ints) -> Floats:
    """For each label. One whose examples are still, such as sleeping, needs no movement."""
    moved = activity(lesson.descriptions, lesson.parts)
    least = np.zeros(lesson.labels)
    for label, members in _by_label(lesson, rows):
        least[label] = min(STILL, float(np.median(moved[members])) / 3)
    return least


def _prototypes(lesson: Lesson, rows: Ints) -> tuple[Floats, Floats]:
    """Unit looks, and the label of each."""
    chosen = []
    labels: list[int] = []
    for label, members in _by_label(lesson, rows):
        candidates = members[:: math.ceil(len(members) / MOST_CANDIDATES)]
        chosen.append(_diverse(looks(lesson.descriptions[candidates], lesson.parts)))
        labels += [label] * len(chosen[-1])
    if not chosen:
        return np.zeros_like(looks(lesson.descriptions[:1], lesson.parts)), np.array([-1.0])
    return np.concatenate(chosen), np.array(labels, np.float32)


def _by_label(lesson: Lesson, rows: Ints) -> Iterator[tuple[int, Ints]]:
    for label in range(lesson.labels):
        members = rows[lesson.classes[rows] == label]
        if len(members):
            yield label, members


def _diverse(vectors: Floats) -> Floats:
    """A few of the unit `vectors`, each as unlike those before it as can be."""
    chosen = [0]
    likeness = vectors @ vectors[0]
    while len(chosen) < min(len(vectors), PROTOTYPES_PER_LABEL):
        chosen.append(int(likeness.argmin()))
        likeness = np.maximum(likeness, vectors @ vectors[chosen[-1]])
    return vectors[chosen]


def _best_sharpness(scores: Floats, classes: Ints) -> float:
    """The one under which the true classes are likeliest."""
    true_scores = scores[np.arange(len(scores)), classes]
    losses = [(logsumexp(sharpness * scores) - sharpness * true_scores).sum() for sharpness in SHARPNESSES]
    return float(SHARPNESSES[np.argmin(losses)])
