"""`actiond teach`."""

from typing import Annotated

import typer

from actiond.cli.common import AsJson, Data, command, err, out, progress_bar, read_settings
from actiond.cli.evaluate import recall_table
from actiond.core.concurrency import map_limited
from actiond.core.errors import InvalidError
from actiond.video.datasets import Clip, read_dataset, training_part
from actiond.worker.runner import Runner


@command
async def teach(
    name: str,
    data: Data,
    base: Annotated[str | None, typer.Option(help="vtn (the default) or skeleton-gcn.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop earlier examples that are not in DATA.")] = False,
    as_json: AsJson = False,
) -> None:
    """Learn your own actions from a few clips of each (their training split, if they have one)."""
    clips = training_part(read_dataset(data))
    async with Runner.alone(read_settings()) as runner:
        card = await runner.teacher.base_of(name, base)

        async def add(clip: Clip) -> str | None:
            try:
                return (await runner.teacher.add_clip(name, card, clip)).id
            except InvalidError as error:
                err.print(f"Skipped {clip.path}: {error}")
                return None
            finally:
                advance()

        with progress_bar("Reading examples", len(clips)) as advance:
            ids = await map_limited(add, clips, limit=2 * runner.engine.pool.count)
        if not any(ids):
            raise InvalidError(f"{data} has no training clip that could be read.")
        if replace:
            await runner.teacher.keep_only(name, set(filter(None, ids)))
        report = await runner.teacher.fit(name)
    if as_json:
        return print(report.model_dump_json())
    if report.accuracy is not None:
        out.print(recall_table(report.confusion))
        out.print(f"Cross-validated accuracy: {report.accuracy:.1%}")
    for warning in report.warnings:
        err.print(warning)
    return out.print(f"{name} is ready, from {sum(report.examples.values())} examples. Use it with model={name}.")
