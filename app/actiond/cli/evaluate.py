"""`actiond eval`."""

from html import escape
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from actiond.cli.common import AsJson, Data, command, err, out, progress_bar, read_settings
from actiond.core.labels import BACKGROUND, same_key
from actiond.recognition.evaluation import Tally, evaluate
from actiond.recognition.pool import Priority
from actiond.schema.options import ClassifyOptions, parse
from actiond.video.datasets import read_dataset, testing_part
from actiond.worker.runner import Runner

CELL, CHARACTER = 20, 7


@command
async def evaluate_model(
    model: str,
    data: Data,
    as_json: AsJson = False,
    closed: Annotated[bool, typer.Option("--closed", help="Rank only the labels that occur in the data.")] = False,
    by_name: Annotated[bool, typer.Option("--by-name", help="Give vtn the data's label names as text.")] = False,
    all_frames: Annotated[bool, typer.Option("--all-frames", help="Never stop early.")] = False,
    picture: Annotated[Path, typer.Option(help="Where to draw the confusion matrix.")] = Path("confusion.svg"),
) -> None:
    """Measure a model on labelled clips (their test split, if they have one)."""
    clips = testing_part(read_dataset(data))
    labels = sorted({clip.label for clip in clips if same_key(clip.label) != BACKGROUND}) if by_name else None
    options = parse(ClassifyOptions, {"model": model, "labels": labels, "all_frames": all_frames})
    async with Runner.alone(read_settings()) as runner:
        await runner.prepare(options, Priority.REQUEST)
        with progress_bar("Classifying", len(clips)) as advance:
            report = await evaluate(runner.engine, clips, options, closed=closed, on_clip=advance)
    if as_json:
        print(report.model_dump_json())
    else:
        out.print(recall_table(report.confusion))
        out.print(f"{report.clips} clips: top-1 {report.top1:.1%}, top-5 {report.top5:.1%}")
    for problem in report.unreadable:
        err.print(f"Counted as wrong: {problem}")
    picture.write_text(confusion_svg(report), "utf-8")
    err.print(f"Confusion matrix: {picture}")


def recall_table(confusion: dict[str, dict[str, int]]) -> Table:
    table = Table("label", "clips", "recall", "most often taken for", box=None)
    for label, row in confusion.items():
        clips, mistakes = sum(row.values()), [f"{other} ({count})" for other, count in row.items() if other != label]
        table.add_row(label, str(clips), f"{row.get(label, 0) / clips:.0%}", ", ".join(mistakes[:2]))
    return table


def confusion_svg(tally: Tally) -> str:
    """True labels down the side, answers along the top."""
    rows = list(tally.confusion)
    columns = rows + sorted({guess for row in tally.confusion.values() for guess in row} - set(rows))
    margin = CHARACTER * max(map(len, columns)) + 12
    parts = []
    for x, label in enumerate(columns):
        parts.append(
            f'<text transform="translate({margin + x * CELL + 14} {margin - 6}) rotate(-90)">{escape(label)}</text>'
        )
    for y, (label, row) in enumerate(tally.confusion.items()):
        top = margin + y * CELL
        parts.append(f'<text x="{margin - 6}" y="{top + 14}" text-anchor="end">{escape(label)}</text>')
        for guess, count in row.items():
            left, shade = margin + columns.index(guess) * CELL, 0.2 + 0.6 * count / sum(row.values())
            colour = "seagreen" if guess == label else "tomato"
            parts.append(
                f'<rect x="{left}" y="{top}" width="{CELL}" height="{CELL}" fill="{colour}" opacity="{shade:.2f}"/>'
            )
            parts.append(f'<text x="{left + CELL // 2}" y="{top + 14}" text-anchor="middle">{count}</text>')
    size = f'width="{margin + len(columns) * CELL}" height="{margin + len(rows) * CELL}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
