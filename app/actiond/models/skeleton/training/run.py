"""`actiond train skeleton-gcn`: train the GCN on video or on a file of skeletons, with or without a search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from actiond.core.arrays import Floats
from actiond.core.errors import InvalidError
from actiond.models.skeleton.design import MODULES, GcnDesign, GraphModule
from actiond.models.skeleton.layouts import COCO_17, Layout
from actiond.models.skeleton.presence import LEAST_SIZE, measure_least_size
from actiond.models.skeleton.training.fitting import (
    LEARNING_RATE,
    SEARCH_EPOCHS,
    Task,
    accuracy,
    fit,
    hold_out,
    search_architecture,
)
from actiond.models.skeleton.training.sets import LabelledMotion, read_skeletons, samples_from_video, shipped_card
from actiond.models.training.request import Trained, TrainingRequest
from actiond.schema.options import Strict, parse
from actiond.video.datasets import read_dataset


def _split_commas(value: Any) -> Any:
    return MODULES if value == "all" else [part.strip() for part in value.split(",")]


class TrainingConfig(Strict):
    """What `--set` can change."""

    widths: Annotated[list[Annotated[int, Field(ge=4, le=1024)]], BeforeValidator(_split_commas)] | None = None
    modules: Annotated[list[GraphModule], BeforeValidator(_split_commas)] | None = None
    frames: int = Field(16, ge=2, le=512)
    learning_rate: float = Field(LEARNING_RATE, gt=0, le=1)
    search_epochs: int = Field(SEARCH_EPOCHS, ge=1)


def train(request: TrainingRequest) -> Trained:
    config = parse(TrainingConfig, request.options)
    if request.search and config.modules:
        raise InvalidError("The search chooses the modules. Leave out either --search or --set modules.")
    layout, samples = _read(request)
    task = _task(_design(layout, config), samples, request)
    task = replace(task, learning_rate=config.learning_rate, teacher=_teacher(task, request))
    if request.search:
        task = search_architecture(task, request, epochs=config.search_epochs)
    weights = fit(task, request)
    parts = {"validation": task.validation, "test": [sample for sample in samples if sample.split == "test"]}
    measured = {name: accuracy(task, weights, part) for name, part in parts.items() if part}
    for name, percent in measured.items():
        request.say(f"Top-1 on the {name} examples: {percent} %")
    return Trained.of(
        weights,
        **shipped_card().model_dump(include={"family", "source", "sampling"}),
        name=request.name,
        description=f"A skeleton GCN trained on {request.data.name}.",
        licence="Your own; poses come from BlazePose (Apache-2.0, Google)",
        accuracy=measured,
        calibration=_calibration(task),
        network=task.design.model_dump(mode="json"),
        labels=task.labels,
    )


def _calibration(task: Task) -> dict[str, tuple[float, ...]]:
    """A file of skeletons does not say how large its people were in the picture."""
    filmed = [sample.motion for sample in task.training if sample.clip]
    return {LEAST_SIZE: (measure_least_size(filmed),)} if filmed else {}


def _read(request: TrainingRequest) -> tuple[Layout, list[LabelledMotion]]:
    if request.data.suffix.lower() == ".npz":
        return read_skeletons(request.data)
    clips = [clip for clip in read_dataset(request.data) if clip.split != "test"]  # those are for `actiond eval`
    return COCO_17, samples_from_video(clips, request)


def _design(layout: Layout, config: TrainingConfig) -> GcnDesign:
    """The shipped architecture, as far as `config` leaves it. Another depth starts with every module."""
    shipped = GcnDesign(**shipped_card().network)
    widths = tuple(config.widths or shipped.widths)
    design = GcnDesign(layout=layout, widths=widths, mixtures=shipped.mixtures, frames=config.frames)
    if config.modules:
        return design.using(config.modules)
    return design if len(widths) == len(shipped.widths) else design.using(MODULES)


def _task(design: GcnDesign, samples: Sequence[LabelledMotion], request: TrainingRequest) -> Task:
    training = [sample for sample in samples if sample.split in ("train", "")]
    validation = [sample for sample in samples if sample.split == "val"]
    labels = sorted({sample.label for sample in training})
    if len(labels) < 2:
        raise InvalidError(
            f"Training needs people doing at least two actions, and {request.data} shows {len(labels)}. "
            "Add examples with someone in plain view."
        )
    if unknown := {sample.label for sample in validation} - set(labels):
        raise InvalidError(f"The label {min(unknown)!r} has no training example with a person in it. Add some.")
    if not validation:
        training, validation = hold_out(training, share=request.validation_share, seed=request.seed)
    return Task(design, labels, training, validation)


def _teacher(task: Task, request: TrainingRequest) -> Floats | None:
    if not request.teacher:
        return None
    clips = [sample.clip for sample in task.training if sample.clip]
    if not clips:
        raise InvalidError("A teacher needs video to look at, and a file of skeletons has none. Leave out --teacher.")
    return request.teacher(clips, task.labels)
