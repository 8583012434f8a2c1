"""The ways from `(clips, frames, features)` to logits: I3D's average, VTN's decoder, and Beyond Short Snippets' six."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from actiond.models.resnet.design import (
    ATTENTION_HEADS,
    LOCAL_STEPS,
    LOCAL_STRIDE,
    LOCAL_WINDOW,
    MOST_STEPS,
    ResNetDesign,
)
from actiond.models.resnet.training.blocks import zeroed


class Head(nn.Module):
    """A linear classifier on a summary of the frames; by itself, on their mean."""

    def __init__(self, features: int, labels: int, design: ResNetDesign) -> None:
        super().__init__()
        self.classifier = zeroed(nn.Linear(self.add_layers(features, design), labels))

    def add_layers(self, features: int, design: ResNetDesign) -> int:
        """Make the layers that `summarise` needs, and give the width of its result."""
        return features

    def summarise(self, x: Tensor) -> Tensor:
        return x.mean(1)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.summarise(x))
        return logits


class DecoderBlock(nn.Module):
    """Self-attention over the frames and a feed-forward layer, each a residual that starts at zero."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_norm, self.forward_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width)
        self.value = zeroed(nn.Linear(width, width))
        self.widen, self.narrow = nn.Linear(width, 2 * width), zeroed(nn.Linear(2 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        normed = self.attention_norm(x)
        query, key, value = (
            layer(normed).unflatten(-1, (ATTENTION_HEADS, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        x = x + functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        fed_forward: Tensor = self.narrow(_hidden(self.widen, self.forward_norm(x)))
        return x + fed_forward


class Attention(Head):
    """Kozlov et al. 2019. The mean of the frames' logits equals the logits of their mean."""

    def add_layers(self, features: int, design: ResNetDesign) -> int:
        self.project = nn.Linear(features, design.width)
        self.positions = nn.Parameter(torch.zeros(MOST_STEPS, design.width))
        self.blocks = nn.Sequential(*(DecoderBlock(design.width) for _ in range(design.layers)))
        return design.width

    def summarise(self, x: Tensor) -> Tensor:
        return super().summarise(self.blocks(self.project(x) + self.positions[: x.shape[1]]))


class StackedLstm(Head):
    """Trained with a loss at every step. Its answer weighs the steps linearly, since later ones have seen more."""

    def add_layers(self, features: int, design: ResNetDesign) -> int:
        self.lstm = nn.LSTM(features, design.width, design.layers, batch_first=True)
        for layer in range(design.layers):
            self._start_as_running_sum(layer)
        return design.width

    def summarise(self, x: Tensor) -> Tensor:
        steps: Tensor = self.lstm(x)[0]
        ramp = torch.arange(1, x.shape[1] + 1, device=x.device)
        return steps if self.training else (ramp / ramp.sum()) @ steps

    @torch.no_grad()
    def _start_as_running_sum(self, layer: int) -> None:
        """Open the gates and keep the cells in their linear range, so that few clips are needed to learn the rest."""
        weight = self.lstm.get_parameter(f"weight_ih_l{layer}").zero_()
        _, _, cell, _ = weight.chunk(4)
        cell.normal_(0, (2 if layer else 0.04) / weight.shape[1] ** 0.5)
        _, forget, _, output = self.lstm.get_parameter(f"bias_ih_l{layer}").chunk(4)
        forget.fill_(3)
        output.fill_(2)
        self.lstm.get_parameter(f"weight_hh_l{layer}").mul_(0.1)


class ConvPool(Head):
    """The maximum over time, then two hidden layers. The other pooling designs reorder these."""

    def add_layers(self, features: int, design: ResNetDesign) -> int:
        self.first, self.second = nn.Linear(features, design.width), nn.Linear(design.width, design.width)
        return design.width

    def summarise(self, x: Tensor) -> Tensor:
        return _hidden(self.second, _hidden(self.first, x.amax(1)))


class LatePool(ConvPool):
    def summarise(self, x: Tensor) -> Tensor:
        return _hidden(self.second, _hidden(self.first, x)).amax(1)


class SlowPool(ConvPool):
    def summarise(self, x: Tensor) -> Tensor:
        return _hidden(self.second, _hidden(self.first, _local_maxima(x)).amax(1))


class LocalPool(ConvPool):
    """Never pools across its windows: the classifier sees each in its place."""

    def add_layers(self, features: int, design: ResNetDesign) -> int:
        return super().add_layers(features, design) * ((LOCAL_STEPS - LOCAL_WINDOW) // LOCAL_STRIDE + 1)

    def summarise(self, x: Tensor) -> Tensor:
        return _hidden(self.second, _hidden(self.first, _local_maxima(x))).flatten(1)


class TimeConv(ConvPool):
    def add_layers(self, features: int, design: ResNetDesign) -> int:
        self.conv = nn.Conv1d(features, design.width, 3, padding=1)
        return super().add_layers(design.width, design)

    def summarise(self, x: Tensor) -> Tensor:
        return super().summarise(_hidden(self.conv, x.mT).mT)


HEADS = {
    "average": Head,
    "attention": Attention,
    "lstm": StackedLstm,
    "conv-pool": ConvPool,
    "late-pool": LatePool,
    "slow-pool": SlowPool,
    "local-pool": LocalPool,
    "time-conv": TimeConv,
}


def _hidden(layer: nn.Module, x: Tensor) -> Tensor:
    return functional.relu(layer(x))


def _local_maxima(x: Tensor) -> Tensor:
    return functional.max_pool1d(functional.interpolate(x.mT, LOCAL_STEPS), LOCAL_WINDOW, LOCAL_STRIDE).mT
