"""`actiond models`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from actiond.cli.common import command, out, read_settings
from actiond.cli.import_model import import_model
from actiond.models.cards import shipped_encoders
from actiond.models.catalog import Catalog
from actiond.models.loader import Loader

app = typer.Typer(help="List, fetch and import models.", no_args_is_help=True)
app.command("import")(import_model)


@app.command("list")
@command
async def list_models() -> None:
    """Show every model, and whether it is built."""
    settings = read_settings()
    catalog = Catalog(settings)
    loader = Loader(settings, catalog)
    table = Table("name", "labels", "installed", "description", box=None)
    for card in await catalog.cards():
        table.add_row(card.name, str(len(card.labels)), "yes" if loader.is_installed(card) else "no", card.description)
    for encoder in shipped_encoders().values():
        table.add_row(encoder.name, "-", "yes" if loader.is_installed(encoder) else "no", encoder.description)
    out.print(table)


@app.command()
@command
async def pull(
    name: str,
    folder: Annotated[Path | None, typer.Option("--from", help="Take the published files from this folder.")] = None,
) -> None:
    """Fetch and build a model now, so that serving it needs no network."""
    settings = read_settings(weights_dir=folder)
    await Loader(settings, Catalog(settings)).pull(name)
    out.print(f"{name} is ready.")
