"""Each architecture's settings, and the user's changes to them."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from actiond.core.errors import InvalidError
from actiond.models.cards import Pace, Sampling
from actiond.models.resnet.design import MOST_STEPS, ResNetDesign
from actiond.models.training.request import TrainingRequest
from actiond.models.training.trainer import Schedule

LISTS = ("blocks_after", "inflated")


class TrainingConfig(BaseModel):
    """How clips are shown to a network, and how fast it learns. docs/training.md explains each setting."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    size: int = Field(224, ge=64, le=640)
    frames: int = Field(8, ge=2, le=MOST_STEPS)
    window_s: float = Field(2, gt=0)
    mirror: bool = True
    run: int = Field(MOST_STEPS, ge=1)
    epochs: int = Field(20, ge=1)
    batch_size: int = Field(32, ge=1)
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    dropout: float = Field(0.5, ge=0, lt=1)
    distillation: float = Field(0.5, ge=0, le=1)

    @property
    def sampling(self) -> Sampling:
        pace = Pace(fps=self.frames / self.window_s, frames=self.frames)
        return Sampling(size=self.size, frames=self.frames, window_s=self.window_s, live=pace, timeline=pace)

    def schedule(self, seed: int) -> Schedule:
        shared = self.model_dump(include={"epochs", "batch_size", "learning_rate", "weight_decay", "distillation"})
        return Schedule(**shared, rate_factors=RATE_FACTORS, bfloat16=True, seed=seed)


RATE_FACTORS = {"convs.": 0.02, ".taps": 1000.0, "blocks.": 0.2, "lstm.weight": 0.015, "lstm.bias": 0.3}
"""What starts out useful learns more slowly than the classifier. Taps are among `convs`, but have far to go."""

_C2D = {"frozen": "res5a", "motion": True, "run": 4, "epochs": 10, "batch_size": 16, "learning_rate": 4e-4}
_I3D = _C2D | {"inflation": "3x1x1", "tune": "time"}
_BLOCKS = {"blocks_after": "res5a,res5b", "reduction": 16}
_FRAMES = {"backbone": "resnet34", "motion": True, "width": 256, "dropout": 0.7}
_POOLS = "conv-pool", "late-pool", "slow-pool", "local-pool", "time-conv"
PRESETS: dict[str, Mapping[str, Any]] = {
    "c2d": _C2D,
    "i3d": _I3D,
    "nl-i3d": _I3D | _BLOCKS | {"block": "non-local"},
    "gc-i3d": _I3D | _BLOCKS | {"block": "gc"},
    "vtn-resnet34": _FRAMES | {"head": "attention", "width": 512, "epochs": 10, "learning_rate": 5e-4},
    "cnn-lstm": _FRAMES | {"head": "lstm", "layers": 2, "epochs": 15, "learning_rate": 0.01},
    **{head: _FRAMES | {"head": head, "epochs": 60} for head in _POOLS},
}


def configure(request: TrainingRequest) -> tuple[ResNetDesign, TrainingConfig]:
    if request.search:
        raise InvalidError(
            f"{request.architecture} has nothing to search. --search and --one-module are for skeleton-gcn."
        )
    known = [*ResNetDesign.model_fields, *TrainingConfig.model_fields]
    if unknown := [key for key in request.options if key not in known]:
        raise InvalidError(f"{request.architecture} has no setting {unknown[0]!r}. It has: {', '.join(known)}.")
    settings: dict[str, Any] = {**PRESETS[request.architecture], **request.options}
    settings |= {key: settings[key].replace(",", " ").split() for key in LISTS if key in settings}
    if request.epochs:
        settings["epochs"] = request.epochs
    try:
        of_design = {key: value for key, value in settings.items() if key in ResNetDesign.model_fields}
        of_training = {key: value for key, value in settings.items() if key not in of_design}
        return ResNetDesign(**of_design), TrainingConfig(**of_training)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        raise InvalidError(f"--set: {': '.join([*map(str, problem['loc']), reason])}.") from None
