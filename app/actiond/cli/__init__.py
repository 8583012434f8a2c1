"""The command line."""

from importlib.metadata import version
from typing import Annotated

import typer

from actiond.cli import classify, evaluate, index, models, search, serve, teach, train

app = typer.Typer(
    help="Tells you what is happening in your video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"actiond {version('actiond')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Options that come before any command."""


app.command("serve")(serve.serve)
app.command("worker")(serve.worker)
app.command("classify")(classify.classify)
app.command("index")(index.index)
app.command("search")(search.search)
app.command("teach")(teach.teach)
app.command("eval")(evaluate.evaluate_model)
app.command("train")(train.train_model)
app.add_typer(models.app, name="models")
