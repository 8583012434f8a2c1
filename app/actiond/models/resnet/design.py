"""The shape of a network on a ResNet. PyTorch trains it and the graph writer rebuilds it, both from this."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Backbone = Literal["resnet18", "resnet34", "resnet50"]
Pictures = Literal["rgb", "difference", "stacked", "flow"]
Pairwise = Literal["gaussian", "embedded-gaussian", "dot-product", "concatenation"]
Scope = Literal["space-time", "space", "time"]
Head = Literal["average", "attention", "lstm", "conv-pool", "late-pool", "slow-pool", "local-pool", "time-conv"]

UNITS_PER_STAGE = {"resnet18": (2, 2, 2, 2), "resnet34": (3, 4, 6, 3), "resnet50": (3, 4, 6, 3)}
STEM = "stem"
SHRINKS_TIME = "res2"
"""With `shrink_time`, the stem and its pooling each halve the frames, and so does the end of this stage."""
MOTION_STAGE = "res4"
MOTION_SHARES = (1.0, 0.5, 0.5, 1.0, 1.0)
"""The variance given to each kind of motion feature, where that of the last stage's features is 1."""
ROOT_FLOOR = 0.01
"""Pooled features are evened out by a square root, whose slope at zero this keeps finite."""
SCOPES: dict[Scope, tuple[tuple[int, ...], tuple[int, ...]]] = {
    "space-time": ((), (2, 3, 4)),
    "space": ((2,), (3, 4)),
    "time": ((3, 4), (2,)),
}
"""Of the axes `(clips, channels, frames, height, width)`, those that a block keeps apart and those it looks along."""
ATTENTION_HEADS = 8
MOST_STEPS = 64
LOCAL_STEPS, LOCAL_WINDOW, LOCAL_STRIDE = 8, 4, 2
"""Slow and local pooling stretch a clip to this many steps, and take the maximum over windows of them."""


@dataclass(frozen=True)
class Conv:
    """A convolution with its batch norm folded in."""

    name: str
    inputs: int
    outputs: int
    kernel: tuple[int, int, int]
    """Frames, height and width."""
    stride: tuple[int, int, int]

    @property
    def padding(self) -> tuple[int, int, int]:
        frames, height, width = self.kernel
        return frames // 2, height // 2, width // 2


@dataclass(frozen=True)
class Unit:
    """A residual unit, `relu(convs(x) + shortcut(x))`, named by stage and place: `res2a` to `res5c`."""

    name: str
    convs: tuple[Conv, ...]
    shortcut: Conv | None

    @property
    def outputs(self) -> int:
        return self.convs[-1].outputs

    @property
    def all_convs(self) -> tuple[Conv, ...]:
        return (*self.convs, self.shortcut) if self.shortcut else self.convs


class ResNetDesign(BaseModel):
    """A card's `network` table. docs/training.md explains each setting."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    backbone: Backbone = "resnet50"
    pictures: Pictures = "rgb"
    frozen: str = "all"
    """The last unit that stays as ImageNet left it, and runs once per frame in int8; or `all`, or `none`."""
    tune: Literal["all", "time"] = "all"
    """In the other units, train every weight, or only how each filter weighs neighbouring frames."""
    inflation: Literal["none", "3x1x1", "3x3x3"] = "none"
    inflated: tuple[str, ...] | None = None
    """By default, the stem and every unit that is not frozen."""
    shrink_time: bool = False
    block: Literal["none", "non-local", "simplified", "gc"] = "none"
    blocks_after: tuple[str, ...] = ()
    pairwise: Pairwise = "embedded-gaussian"
    scope: Scope = "space-time"
    subsample: bool = True
    reduction: int = Field(2, ge=1, le=64)
    motion: bool = False
    head: Head = "average"
    width: int = Field(512, ge=ATTENTION_HEADS, multiple_of=ATTENTION_HEADS)
    layers: int = Field(4, ge=1)

    @cached_property
    def stem(self) -> Conv:
        inputs = 6 if self.pictures == "stacked" else 3
        kernel_frames = 5 if self._is_inflated(STEM, 0) else 1
        stride_frames = 2 if self.shrink_time else 1
        return Conv(STEM, inputs, 64, (kernel_frames, 7, 7), (stride_frames, 2, 2))

    @cached_property
    def units(self) -> tuple[Unit, ...]:
        units: list[Unit] = []
        for stage, count in enumerate(UNITS_PER_STAGE[self.backbone]):
            for place in range(count):
                name = _unit_name(stage, place)
                inputs = units[-1].outputs if units else self.stem.outputs
                stride = 2 if stage and not place else 1
                inflated = self._is_inflated(name, len(units))
                units.append(self._unit(name, inputs, 64 * 2**stage, stride, inflated))
        return tuple(units)

    @property
    def frozen_units(self) -> tuple[Unit, ...]:
        return self.units[: self._frozen_count]

    @property
    def trained_units(self) -> tuple[Unit, ...]:
        return self.units[self._frozen_count :]

    @property
    def trained_convs(self) -> list[Conv]:
        convs = [conv for unit in self.trained_units for conv in unit.all_convs]
        return convs if self.frozen_units else [self.stem, *convs]

    @property
    def units_with_blocks(self) -> tuple[Unit, ...]:
        return tuple(unit for unit in self.units if unit.name in self.blocks_after and self.block != "none")

    @property
    def pools_keys(self) -> bool:
        """Subsampling is spatial, so it cannot serve a block that looks along time at one place."""
        return self.subsample and self.scope != "time"

    @property
    def map_channels(self) -> int:
        """Of what the trained part is given."""
        return self.frozen_units[-1].outputs if self.frozen_units else self.stem.inputs

    @property
    def motion_features(self) -> int:
        return len(MOTION_SHARES) * self.last_of(MOTION_STAGE).outputs if self.motion else 0

    def last_of(self, stage: str) -> Unit:
        return [unit for unit in self.units if unit.name.startswith(stage)][-1]

    @cached_property
    def _names(self) -> list[str]:
        counts = enumerate(UNITS_PER_STAGE[self.backbone])
        return [_unit_name(stage, place) for stage, count in counts for place in range(count)]

    @property
    def _frozen_count(self) -> int:
        return len(self._names) if self.frozen == "all" else ["none", *self._names].index(self.frozen)

    def _is_inflated(self, name: str, position: int) -> bool:
        chosen = self.inflated is None or name in self.inflated
        return self.inflation != "none" and chosen and position >= self._frozen_count

    def _unit(self, name: str, inputs: int, width: int, stride: int, inflated: bool) -> Unit:
        if self.backbone == "resnet50":
            layers = [(inputs, width, 1, 1), (width, width, 3, stride), (width, 4 * width, 1, 1)]
        else:
            layers = [(inputs, width, 3, stride), (width, width, 3, 1)]
        sides = [side for _, _, side, _ in layers]
        inflated_side = 3 if self.inflation == "3x3x3" else 1
        inflated_layer = sides.index(inflated_side) if inflated else None
        convs = []
        for number, (before, after, side, step) in enumerate(layers):
            frames = 3 if number == inflated_layer else 1
            convs.append(Conv(f"{name}_{number + 1}", before, after, (frames, side, side), (1, step, step)))
        outputs = convs[-1].outputs
        shortcut = Conv(f"{name}_shortcut", inputs, outputs, (1, 1, 1), (1, stride, stride))
        return Unit(name, tuple(convs), shortcut if inputs != outputs else None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = self._names
        if self.frozen not in ("all", "none", *names):
            raise ValueError(f"frozen is {self.frozen!r}; write all, none or one of {', '.join(names)}")
        later = names[self._frozen_count :]
        _check_among("blocks_after", self.blocks_after, names[max(self._frozen_count - 1, 0) :])
        _check_among("inflated", self.inflated or (), later if self._frozen_count else [STEM, *later])
        if self.inflation == "3x1x1" and self.backbone != "resnet50":
            raise ValueError(f"{self.backbone} has no 1x1 kernels to inflate; set inflation=3x3x3")
        if self.inflation != "none" and not later:
            raise ValueError("frozen units cannot be inflated; set frozen to an earlier unit")
        if self.block != "none" and not self.blocks_after:
            raise ValueError(f"the {self.block} block has no place; set blocks_after to one or more units")
        if self.motion and any(name.startswith(MOTION_STAGE) for name in later):
            raise ValueError(f"motion is read from a frozen {MOTION_STAGE}; freeze more, or set motion=false")
        if self.shrink_time and self._frozen_count:
            raise ValueError("shrink_time changes the stem; set frozen=none")
        return self


def _unit_name(stage: int, place: int) -> str:
    return f"res{stage + 2}{ascii_lowercase[place]}"


def _check_among(setting: str, given: tuple[str, ...], allowed: list[str]) -> None:
    if wrong := [name for name in given if name not in allowed]:
        choices = ", ".join(allowed) or "nothing"
        raise ValueError(f"{setting} has {wrong[0]!r}; with this backbone and frozen part it may have {choices}")
