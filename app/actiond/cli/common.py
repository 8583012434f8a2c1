"""What the commands share: settings, consoles, progress, and errors without tracebacks."""

import functools
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ParamSpec

import typer
import uvloop
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from actiond.core.environment import read_settings as read_settings
from actiond.core.errors import ActiondError

P = ParamSpec("P")

out = Console(markup=False, highlight=False, emoji=False)
err = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

Data = Annotated[Path, typer.Argument(help="A folder per label, or a CSV of path,label[,split][,group].")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def command(function: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """Run a coroutine as a command. An error that the user can act on is printed as one sentence."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            uvloop.run(function(*args, **kwargs))
        except ActiondError as error:
            err.print(f"actiond: {error}")
            raise typer.Exit(1) from None

    return run


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Give a function to call after each item. The bar shows only on a terminal."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    hidden = not err.is_terminal
    with Progress(*columns, console=err, transient=True, disable=hidden, redirect_stdout=out.is_terminal) as progress:
        task = progress.add_task(description, total=total)
        yield lambda: progress.advance(task)
