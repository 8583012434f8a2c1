"""Accuracy on labelled clips, through the serving code."""

from collections import Counter
from collections.abc import Callable, Sequence

from actiond.core.concurrency import map_limited
from actiond.core.errors import InvalidError
from actiond.core.labels import BACKGROUND, MAX_LABELS, same_key
from actiond.recognition.engine import Engine
from actiond.schema.options import ClassifyOptions
from actiond.schema.results import Documented, Result
from actiond.video.datasets import Clip

NO_ANSWER = "(no answer)"


class Tally(Documented):
    """How a set of guesses compares with the truth."""

    clips: int
    top1: float
    recall: dict[str, float]
    confusion: dict[str, dict[str, int]]
    """For each true label, how often each label was answered."""

    @staticmethod
    def of(truths: Sequence[str], guesses: Sequence[str]) -> "Tally":
        rows: dict[str, Counter[str]] = {label: Counter() for label in sorted(set(truths))}
        for truth, guess in zip(truths, guesses, strict=True):
            rows[truth][guess] += 1
        return Tally(
            clips=len(truths),
            top1=round(sum(row[label] for label, row in rows.items()) / len(truths), 4),
            recall={label: round(row[label] / row.total(), 4) for label, row in rows.items()},
            confusion={label: dict(row.most_common()) for label, row in rows.items()},
        )


class Evaluation(Tally):
    model: str
    top5: float
    unreadable: list[str]
    """Clips that could not be read, with the cause. They count as wrong."""


async def rank_every_label(engine: Engine, clip: Clip, options: ClassifyOptions) -> Result:
    excerpt = {"start_s": clip.start_s, "duration_s": clip.duration_s, "region": clip.region}
    return await engine.classify(clip.path, options.model_copy(update={"top_k": MAX_LABELS, **excerpt}))


async def evaluate(
    engine: Engine,
    clips: Sequence[Clip],
    options: ClassifyOptions,
    *,
    closed: bool = False,
    on_clip: Callable[[], None] = lambda: None,
) -> Evaluation:
    """Rank the model's labels for each clip; if `closed`, only those labels that occur among the clips."""
    card = await engine.catalog.card(options.model)
    known = {same_key(label): label for label in options.labels} if options.labels else card.spellings
    known[BACKGROUND] = BACKGROUND
    if unknown := sorted({clip.label for clip in clips if same_key(clip.label) not in known}):
        raise InvalidError(
            f"{card.name} does not know the labels {', '.join(unknown[:8])}. "
            "Rename them as in `GET /models`, or let vtn choose among the data's own names with --by-name."
        )
    truths = [known[same_key(clip.label)] for clip in clips]
    allowed = set(truths if closed else known.values())
    unreadable: list[str] = []

    async def rank(clip: Clip) -> list[str]:
        try:
            result = await rank_every_label(engine, clip, options)
        except InvalidError as error:
            unreadable.append(f"{clip.path}: {error}")
            return []
        finally:
            on_clip()
        if result.action is None and BACKGROUND in truths:
            return [BACKGROUND]
        return [] if result.people == [] else [p.label for p in result.predictions if p.label in allowed][:5]

    rankings = await map_limited(rank, clips, limit=2 * engine.pool.count)
    return Evaluation(
        **dict(Tally.of(truths, [ranking[0] if ranking else NO_ANSWER for ranking in rankings])),
        model=card.name,
        top5=round(sum(t in ranking for t, ranking in zip(truths, rankings, strict=True)) / len(clips), 4),
        unreadable=unreadable,
    )
