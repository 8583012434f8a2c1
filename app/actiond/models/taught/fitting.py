"""Fit a head in closed form, and measure it on examples that it was not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from actiond.core.arrays import Floats, logsumexp
from actiond.models.base import Part
from actiond.models.taught.head import WAVES, Head, activity, looks, split

RIDGE = 1.0
FOLDS = 10
PROTOTYPES_PER_LABEL = 24
MOST_FAMILIAR = 0.6
"""Examples from one camera are all very alike; another person or day must still count as known."""
STILL = 0.15
"""Less activity than this is sensor and codec noise."""

Ints = NDArray[np.integer]


@dataclass(frozen=True)
class Lesson:
    descriptions: Floats
    """A row per window."""
    classes: Ints
    groups: Ints
    """Rows of one group are held out together."""
    parts: Sequence[Part]
    names: Floats | None
    """A direction per label, if the labels' text means anything to the base model."""
    blanks: Floats
    """Descriptions of pictures of nothing."""
    labels: int
    """How many classes are actions. One more, if any row has it, is `none`."""

    def only(self, rows: NDArray[np.bool_]) -> "Lesson":
        return replace(self, descriptions=self.descriptions[rows], classes=self.classes[rows], groups=self.groups[rows])


def fit(lesson: Lesson) -> tuple[Head, Floats | None]:
    """The head, and each row's scores from a head that never saw its group; None if there is only one group."""
    count = int(lesson.classes.max()) + 1
    head, folds = _solve(lesson, count), _folds(lesson)
    if len(set(folds)) < 2:
        return head, None
    held_out, familiarity = np.zeros((len(folds), count)), np.zeros(len(folds))
    for fold in set(folds):
        rows = folds == fold
        partial = _solve(lesson.only(~rows), count)
        held_out[rows] = partial.scores(lesson.descriptions[rows], lesson.parts)
        familiarity[rows] = partial.familiarity(lesson.descriptions[rows], lesson.parts)
    candidates = np.arange(4, 17)
    losses = [(logsumexp(s * held_out) - s * held_out[np.arange(len(folds)), lesson.classes]).sum() for s in candidates]
    head.sharpness = candidates[[np.argmin(losses)]].astype(np.float32)
    usual = np.percentile(familiarity[lesson.classes < lesson.labels], 5) - 0.03
    head.familiar = np.array([min(usual, MOST_FAMILIAR)])
    return head, held_out


def _solve(lesson: Lesson, count: int) -> Head:
    """Ridge regression on what the labels' names leave unexplained, with rare classes weighted up."""
    x, parts, classes = lesson.descriptions, lesson.parts, lesson.classes
    centre = x.mean(axis=0)
    pieces = split(x - centre, parts)
    measures = sum(part.size for part, _ in pieces if part.kind == "measures")
    random = np.random.default_rng(0)
    names = np.zeros((count, pieces[0][0].size))
    if lesson.names is not None:
        names[: lesson.labels] = lesson.names
    appearance, moved = looks(x, parts), activity(x, parts)
    members = [np.flatnonzero(classes == label) for label in range(lesson.labels)]
    prototypes = [_diverse(appearance[rows]) for rows in members if len(rows)]
    head = Head(
        centre=centre,
        spread=np.concatenate([_spread(part, values) for part, values in pieces]),
        waves=np.vstack(
            [random.normal(0, max(measures, 1) ** -0.5, (measures, WAVES)), random.uniform(0, 2 * np.pi, WAVES)]
        ),
        names=names,
        weights=np.zeros(0),
        sharpness=np.array([8.0]),
        prototypes=np.concatenate(prototypes) if prototypes else np.zeros_like(appearance[:1]),
        blanks=looks(lesson.blanks, parts),
        familiar=np.array([MOST_FAMILIAR / 2]),
        least_activity=np.array([min(STILL, np.median(moved[rows]) / 3) if len(rows) else 0 for rows in members]),
    )
    features = head.features(x, parts)
    targets = np.eye(count)[classes] - head.by_name(x, parts)
    sizes = np.bincount(classes)[classes]
    penalty = RIDGE * sizes / np.median(np.unique(classes, return_counts=True)[1])
    head.weights = features.T @ np.linalg.solve(features @ features.T + np.diag(penalty), targets)
    return head


def _spread(part: Part, centred: Floats) -> Floats:
    if part.kind == "measures":
        return np.asarray(np.maximum(centred.std(axis=0), 0.02))
    length = np.sqrt((centred**2).sum(axis=1).mean()) if part.kind == "change" else 1
    return np.full(part.size, max(length, 0.01))


def _diverse(vectors: Floats) -> Floats:
    """A few of the unit `vectors`, each as unlike those before it as can be."""
    chosen = [0]
    while len(chosen) < min(len(vectors), PROTOTYPES_PER_LABEL):
        chosen.append(int((vectors @ vectors[chosen].T).max(axis=1).argmin()))
    return vectors[chosen]


def _folds(lesson: Lesson) -> Ints:
    """Deal the groups out class by class, so that every fold leaves examples of each class to learn from."""
    groups, first = np.unique(lesson.groups, return_index=True)
    folds = np.empty(len(groups), int)
    folds[np.argsort(lesson.classes[first], kind="stable")] = np.arange(len(groups)) % FOLDS
    return folds[np.searchsorted(groups, lesson.groups)]
