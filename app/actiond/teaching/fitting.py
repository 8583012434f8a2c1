"""From examples' descriptions to a model: its card, its weights, and a report of how well it does."""

import hashlib
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from actiond.core.arrays import Floats
from actiond.core.labels import BACKGROUND, same_key
from actiond.models.base import ReadsText, Teachable
from actiond.models.cards import Card, Pace, Sampling
from actiond.models.digests import description_digest
from actiond.models.familiarity import feature_space
from actiond.models.taught.fitting import fit
from actiond.models.taught.lesson import Lesson
from actiond.recognition.evaluation import Tally
from actiond.schema.examples import Example, FitReport, Mistake
from actiond.video.frames import Frame

MAX_FPS = 8


@dataclass(frozen=True)
class FittedModel:
    card: Card
    weights: bytes
    report: FitReport


def fit_model(
    name: str,
    base: Teachable,
    labels: list[str],
    examples: list[Example],
    described: list[Floats],
    blanks: list[Floats],
) -> FittedModel:
    """`described` has a row for each window of each example. It is emptied, since it can be hundreds of megabytes."""
    every_label = [*labels, BACKGROUND]
    classes = {same_key(label): number for number, label in enumerate(every_label)}
    truths = np.array([classes[same_key(example.label)] for example in examples])
    owners = np.repeat(np.arange(len(examples)), [len(rows) for rows in described])
    descriptions = np.concatenate([rows for rows in described if len(rows)])
    described.clear()
    lesson = Lesson(
        descriptions,
        truths[owners],
        _group_numbers(examples)[owners],
        base.parts,
        base.name_directions(labels) if isinstance(base, ReadsText) else None,
        np.concatenate([descriptions[:0], *(rows for rows in blanks if len(rows))]),
        len(labels),
        feature_space(base.card.name),
    )
    head, held_out = fit(lesson)
    weights = head.to_bytes()
    version = hashlib.sha256(weights + "\n".join(labels).encode()).hexdigest()[:12]
    counts = Counter(every_label[truth] for truth in truths)
    report = FitReport(name=name, version=version, labels=labels, examples=counts, warnings=_warnings(counts))
    if held_out is not None and held_out.shape[1] > 1:
        seen = np.unique(owners)
        answers = [every_label[held_out[owners == owner].mean(axis=0).argmax()] for owner in seen]
        _add_measures(report, [examples[n] for n in seen], [every_label[n] for n in truths[seen]], answers)
    return FittedModel(_card(base.card, examples, report), weights, report)


def _group_numbers(examples: list[Example]) -> NDArray[np.intp]:
    groups = [example.group or example.id for example in examples]
    if len(set(groups)) == 1:
        groups = [example.id for example in examples]
    return np.unique(groups, return_inverse=True)[1]


def _add_measures(report: FitReport, examples: list[Example], truths: list[str], answers: list[str]) -> None:
    tally = Tally.of(truths, answers)
    report.accuracy, report.recall, report.confusion = tally.top1, tally.recall, tally.confusion
    report.mistakes = [
        Mistake(id=example.id, source=example.source, label=truth, answer=answer)
        for example, truth, answer in zip(examples, truths, answers, strict=True)
        if answer != truth
    ]


def _card(base: Card, examples: list[Example], report: FitReport) -> Card:
    lengths_s = [example.window_s for example in examples if example.label != BACKGROUND]
    return Card(
        name=report.name,
        family="taught",
        version=report.version,
        description=f"Taught on {base.name} from {len(examples)} examples.",
        licence=base.licence,
        accuracy={} if report.accuracy is None else {"cross-validated": round(100 * report.accuracy, 1)},
        weights=f"{report.version}.safetensors",
        base=base.name,
        sampling=_sampling(base.sampling, lengths_s),
        network={"encoder": description_digest(base)},
        labels=tuple(report.labels),
    )


def _sampling(base: Sampling, lengths_s: list[float]) -> Sampling:
    """Watch through windows about as long as the examples were."""
    span_s = float(np.clip(np.percentile(lengths_s, 75), 1, base.window_s))
    fps = int(np.clip(2 * round(base.frames / span_s / 2), 2, MAX_FPS))
    pace = Pace(fps=fps, frames=min(round(fps * span_s), base.frames))
    return base.model_copy(
        update={"window_s": round(span_s, 2), "steps": (), "mirror": False, "live": pace, "timeline": pace}
    )


def blank_windows(side: int) -> list[list[Frame]]:
    """Black, grey, white, and noise in grey and in colour."""
    random = np.random.default_rng(0)
    plain = [np.full((side, side, 3), level) for level in (0, 128, 255)]
    noise = [128 + random.normal(0, spread, (side, side, colours)) for spread in (15, 60) for colours in (1, 3)]
    return [[Frame(0, np.broadcast_to(p, (side, side, 3)).clip(0, 255).astype(np.uint8))] for p in plain + noise]


def _warnings(counts: Counter[str]) -> list[str]:
    warnings = [
        f"{label} has {n} of the 5 or more examples that a label needs." for label, n in counts.items() if n < 5
    ]
    if BACKGROUND not in counts:
        warnings.append("Add examples labelled `none` of ordinary activity, or it will be taken for one of the labels.")
    return warnings
