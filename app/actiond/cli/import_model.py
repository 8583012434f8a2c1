"""`actiond models import`."""

from pathlib import Path
from typing import Annotated

import typer

from actiond.cli.common import command, read_settings
from actiond.cli.train import Name, register
from actiond.core.errors import InvalidError
from actiond.core.labels import check_label, distinct
from actiond.models.catalog import check_own_name
from actiond.models.resnet.design import Pairwise
from actiond.training.architectures import require_torch


@command
async def import_model(
    checkpoint: Annotated[Path, typer.Argument(help="A .pth file of MMAction2's ResNet-50 I3D.")],
    name: Name,
    pairwise: Annotated[
        Pairwise | None, typer.Option(help="The non-local blocks' function, if neither the file nor its name says.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="A label per line, in order. By default, Kinetics-400.")] = None,
) -> None:
    """Serve a published non-local I3D checkpoint. Only its weights are read, never its pickled code."""
    check_own_name(name)
    require_torch("Reading a checkpoint")
    from actiond.models.resnet.training.mmaction import import_checkpoint  # PyTorch is optional, and slow to import

    names = _read_labels(labels) if labels else None
    await register(import_checkpoint(checkpoint, name, pairwise=pairwise, labels=names), read_settings())


def _read_labels(file: Path) -> list[str]:
    try:
        return distinct([check_label(line) for line in file.read_text("utf-8-sig").splitlines() if line.strip()])
    except (OSError, ValueError) as error:
        raise InvalidError(f"Cannot read labels from {file}: {error}. Give UTF-8 text with a label per line.") from None
