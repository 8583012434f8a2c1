"""The part of a ResNet that is not frozen, inflated from its ImageNet weights, with its blocks and its head."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from actiond.models.resnet.design import MOTION_SHARES, ROOT_FLOOR, SHRINKS_TIME, STEM, Conv, ResNetDesign, Unit
from actiond.models.resnet.graphs.encoder import maps_scale
from actiond.models.resnet.imagenet import Weights
from actiond.models.resnet.training.blocks import make_block
from actiond.models.resnet.training.heads import HEADS


class InflatedConv(nn.Module):
    """A 2D convolution spread over `conv.kernel[0]` frames so that, on a still clip, it gives what it gave before.

    When all of it is trained, each frame gets an equal share of the kernel. Otherwise the kernel stays as it is and
    each filter learns only its `taps`, a weight per frame that starts on the middle one: a thousandth of the
    parameters and a third of the work.
    """

    def __init__(self, conv: Conv, weights: Weights, *, train_all: bool) -> None:
        super().__init__()
        self._conv, frames = conv, conv.kernel[0]
        kernel, bias = (torch.tensor(weights[f"convs.{conv.name}.{part}"]) for part in ("weight", "bias"))
        if train_all:
            kernel = kernel.repeat(1, 1, frames, 1, 1) / frames
        self.weight = nn.Parameter(kernel.contiguous(memory_format=torch.channels_last_3d), requires_grad=train_all)
        self.bias = nn.Parameter(bias, requires_grad=train_all)
        middle = torch.eye(frames)[frames // 2].repeat(conv.outputs, 1)
        self.taps = None if train_all or frames == 1 else nn.Parameter(middle)

    def forward(self, x: Tensor) -> Tensor:
        stride, padding = self._conv.stride, self._conv.padding
        if self.taps is None:
            return functional.conv3d(x, self.weight, self.bias, stride, padding)
        flat = functional.conv3d(x, self.weight, None, (1, *stride[1:]), padding)  # padded in time, but not mixed
        spans = flat.unfold(2, self._conv.kernel[0], stride[0]).unbind(-1)
        mixed = sum(span * tap[:, None, None, None] for span, tap in zip(spans, self.taps.T, strict=True))
        return (mixed + self.bias[:, None, None, None]).to(flat.dtype)


class Network(nn.Module):
    """From what `scorer_inputs` gives, with a leading axis of clips, to logits."""

    zero: Tensor
    step: Tensor
    centre: Tensor
    gain: Tensor

    def __init__(self, design: ResNetDesign, weights: Weights, labels: int, *, dropout: float = 0) -> None:
        super().__init__()
        self.design = design
        for name, values in zip(("zero", "step"), maps_scale(design, weights), strict=True):
            self.register_buffer(name, torch.tensor(values), persistent=False)
        train_all = design.tune == "all"
        self.convs = nn.ModuleDict(
            {c.name: InflatedConv(c, weights, train_all=train_all) for c in design.trained_convs}
        )
        self.blocks = nn.ModuleDict({unit.name: make_block(unit.outputs, design) for unit in design.units_with_blocks})
        features = design.units[-1].outputs + design.motion_features
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("gain", torch.ones(features))
        self.dropout = nn.Dropout(dropout)
        self.head = HEADS[design.head](features, labels, design)

    def forward(self, maps: Tensor, focus: Tensor | None = None, motion: Tensor | None = None) -> Tensor:
        steps = (self.embed(maps, focus, motion) - self.centre) * self.gain
        logits: Tensor = self.head(steps * self.dropout(torch.ones_like(steps[:, :1])))  # one mask for all frames
        return logits

    def trunk(self, maps: Tensor) -> Tensor:
        """From bytes of `(clips, frames, height, width, channels)` to `(clips, channels, frames, height, width)`."""
        design, device = self.design, maps.device.type
        precision = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
        x = maps.to(precision).sub_(self.zero).mul_(self.step).movedim(-1, 1)
        if not design.frozen_units:
            x = functional.max_pool3d(self.convs[STEM](x).relu(), (1, 3, 3), design.stem.stride, (0, 1, 1))
        for unit in design.units:
            if unit in design.trained_units:
                x = self._residual(unit, x)
            if unit.name in self.blocks:
                x = self.blocks[unit.name](x)
            if design.shrink_time and unit == design.last_of(SHRINKS_TIME):
                x = functional.max_pool3d(x, (2, 1, 1), ceil_mode=True)
        return x

    def embed(self, maps: Tensor, focus: Tensor | None = None, motion: Tensor | None = None) -> Tensor:
        """A vector per frame."""
        x = self.trunk(maps).movedim(1, -1).flatten(2, 3)
        if focus is None or motion is None:
            return x.mean(2).float()
        seen = (focus.flatten(2)[:, :, None] @ x).squeeze(2).float()
        return torch.cat([seen / (seen.abs() + ROOT_FLOOR).sqrt(), motion], -1)

    @torch.no_grad()
    def standardise(self, batches: Iterable[tuple[Tensor, ...]]) -> None:
        """Set `centre` and `gain` from some clips, so that rare features count and each kind has its share."""
        clips = torch.cat([self.embed(*inputs).mean(1) for inputs in batches])
        appearance, motion = clips.std(0, correction=0).tensor_split([self.design.units[-1].outputs])
        spreads = [appearance, *motion.chunk(len(MOTION_SHARES))] if self.design.motion else [appearance]
        shares = torch.tensor((1.0, *MOTION_SHARES)[: len(spreads)])
        gains = []
        for spread, share in zip(spreads, shares / shares.sum(), strict=True):
            gain = 1 / (spread + spread.mean() / 2 + 1e-3)
            gains.append(gain * (share * clips.shape[1]).sqrt() / (gain * spread).norm().clamp_min(1))
        self.centre.copy_(clips.mean(0))
        self.gain.copy_(torch.cat(gains))

    def untrained(self) -> frozenset[str]:
        """The tensors that are still ImageNet's, and so need not be saved."""
        return frozenset(name for name, parameter in self.named_parameters() if not parameter.requires_grad)

    def _residual(self, unit: Unit, x: Tensor) -> Tensor:
        y = self.convs[unit.convs[0].name](x)
        for conv in unit.convs[1:]:
            y = self.convs[conv.name](y.relu())
        return functional.relu(y + (self.convs[unit.shortcut.name](x) if unit.shortcut else x))
