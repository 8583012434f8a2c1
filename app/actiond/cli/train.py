"""`actiond train`."""

import signal
from functools import partial
from typing import Annotated

import typer

from actiond.cli.common import Data, command, err, out, read_settings
from actiond.core.errors import InvalidError
from actiond.core.settings import Settings
from actiond.models.catalog import Catalog, check_own_name
from actiond.models.loader import Loader
from actiond.models.training.request import Trained, TrainingRequest
from actiond.training.architectures import ARCHITECTURES, train
from actiond.training.teachers import teacher_probabilities

Name = Annotated[str, typer.Option(help="The name to serve the model under.")]


@command
async def train_model(
    architecture: Annotated[str, typer.Argument(metavar="ARCH", help=f"One of: {', '.join(ARCHITECTURES)}.")],
    data: Data,
    name: Name,
    epochs: Annotated[int | None, typer.Option(min=1, help="By default, the architecture's own number.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    validation: Annotated[float, typer.Option(min=0, max=0.9, help="The share of the clips to hold out.")] = 0.2,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from this name's last finished epoch.")] = False,
    teacher: Annotated[list[str] | None, typer.Option(help="A served model to distil; repeat for several.")] = None,
    search: Annotated[bool, typer.Option("--search", help="skeleton-gcn: search for the graph modules.")] = False,
    one_module: Annotated[
        bool, typer.Option("--one-module", help="Search with one module per layer at a time, to save memory.")
    ] = False,
    option: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting of the architecture.")
    ] = None,
) -> None:
    """Train a network, export it to ONNX and make it servable by name."""
    check_own_name(name)
    settings = read_settings()
    request = TrainingRequest(
        architecture,
        data,
        name,
        settings,
        epochs=epochs,
        seed=seed,
        validation_share=validation,
        resume=resume,
        teacher=partial(teacher_probabilities, settings, teacher, err.print) if teacher else None,
        search=search or one_module,
        one_module=one_module,
        options=dict(map(_key_and_value, option or ())),
        say=err.print,
    )
    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's handler would wait for training to end
    await register(train(request), request.settings)


async def register(trained: Trained, settings: Settings) -> None:
    catalog = Catalog(settings)
    await catalog.add(trained.card, trained.weights)
    await Loader(settings, catalog).load(trained.card)
    out.print(f"{trained.card.name} is ready. Try it: actiond classify VIDEO --model {trained.card.name}")


def _key_and_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InvalidError(f"--set takes KEY=VALUE, such as learning_rate=0.001; {text!r} has no value.")
    return key.strip().replace("-", "_"), value.strip()
