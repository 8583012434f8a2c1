"""The graph convolutional network of GCN-NAS, in PyTorch. `graphs/gcn.py` writes the same network as ONNX."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from actiond.models.skeleton.design import EMBEDDING, KERNEL, GcnDesign, GraphModule, Mixture, skeleton_graphs
from actiond.models.skeleton.layouts import Layout
from actiond.models.skeleton.motion import stream_channels

DROPOUT = 0.5


class Gcn(nn.Module):
    """Takes `(batch, channels, joints, frames)`, as `network_inputs` gives it.

    Each stream is trained to answer alone, and their logits are averaged only in evaluation.
    """

    def __init__(self, design: GcnDesign, classes: int) -> None:
        super().__init__()
        self.design = design
        self.streams = nn.ModuleList(Stream(design, channels, classes) for channels in stream_channels(design.layout))

    def forward(self, x: Tensor, mixtures: Sequence[Mixture] | None = None) -> Tensor:
        """`mixtures` weighs the design's modules anew, as the search does."""
        logits = torch.stack([stream(x, mixtures or self.design.mixtures) for stream in self.streams], dim=1)
        return logits if self.training else logits.mean(dim=1)


class Stream(nn.Module):
    """A stack of layers over some of the input's channels."""

    def __init__(self, design: GcnDesign, channels: list[int], classes: int) -> None:
        super().__init__()
        joints, widths = len(design.layout.joints), design.widths
        self.channels = channels
        self.standardise = nn.BatchNorm1d(len(channels) * joints)
        self.embed = _along_time(len(channels), widths[0], kernel=1)
        self.identity = nn.Parameter(0.3 * torch.randn(widths[0], joints, 1))
        shapes = zip(widths[:1] + widths, widths, design.strides, design.mixtures, strict=False)
        self.layers = nn.ModuleList(Layer(design.layout, *shape) for shape in shapes)
        self.dropout = nn.Dropout(DROPOUT)
        self.classify = nn.Linear(2 * widths[-1] * joints, classes)

    def forward(self, x: Tensor, mixtures: Sequence[Mixture]) -> Tensor:
        x = x[:, self.channels]
        x = self.embed(self.standardise(x.flatten(1, 2)).view(x.shape).contiguous(memory_format=torch.channels_last))
        x = torch.relu(x + self.identity.to(x.dtype))
        for layer, mixture in zip(self.layers, mixtures, strict=True):
            x = layer(x, mixture)
        rows = x.permute(0, 2, 3, 1)
        description = torch.cat([rows.mean(dim=2), rows.amax(dim=2)], dim=-1).flatten(1)
        logits: Tensor = self.classify(self.dropout(description))
        return logits


class Layer(nn.Module):
    """A graph convolution across the joints, then a convolution along time, beside a shortcut."""

    def __init__(self, layout: Layout, inputs: int, outputs: int, stride: int, mixture: Mixture) -> None:
        super().__init__()
        fixed = skeleton_graphs(layout)
        self.graphs = nn.ModuleDict(
            {name: Fixed(torch.tensor(fixed[name])) if name in fixed else Dynamic(name, inputs) for name in mixture}
        )
        self.offset = nn.Parameter(torch.zeros(len(layout.joints), len(layout.joints)))
        self.spatial = _normalised(2 * inputs, outputs)
        self.temporal = _normalised(outputs, outputs, kernel=KERNEL, stride=stride)
        self.shortcut = nn.Identity() if inputs == outputs else _normalised(inputs, outputs, stride=stride)

    def forward(self, x: Tensor, mixture: Mixture) -> Tensor:
        graph = self.offset + sum(weight * self.graphs[name](x) for name, weight in mixture.items())
        rows = x.permute(0, 2, 3, 1)  # free, since channels are last in memory
        neighbours = torch.bmm(graph.expand(len(x), -1, -1), rows.flatten(2)).view(rows.shape)
        y = self.spatial(torch.cat([rows, neighbours], dim=-1).permute(0, 3, 1, 2)).relu_()
        return torch.relu_(self.temporal(y) + self.shortcut(x))


class Fixed(nn.Module):
    """A graph that follows from the skeleton alone."""

    graph: Tensor

    def __init__(self, graph: Tensor) -> None:
        super().__init__()
        self.register_buffer("graph", graph.float(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.graph


class Dynamic(nn.Module):
    """softmax(θ(x)ᵀ φ(x)): joints are linked by how alike they are after a spatial or temporal projection, or both."""

    def __init__(self, name: GraphModule, channels: int) -> None:
        super().__init__()
        kernels = [1 if letter == "S" else KERNEL for letter in name]
        widths = [channels, 2 * EMBEDDING]
        self.project = nn.Sequential(
            *(_along_time(width, 2 * EMBEDDING, kernel) for width, kernel in zip(widths, kernels, strict=False))
        )

    def forward(self, x: Tensor) -> Tensor:
        theta, phi = (half.flatten(2) for half in self.project(x).permute(0, 2, 3, 1).chunk(2, dim=-1))
        return torch.softmax(theta @ phi.mT / theta.shape[-1] ** 0.5, dim=-1)


def _along_time(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, kernel // 2), bias=False)


def _normalised(inputs: int, outputs: int, *, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(_along_time(inputs, outputs, kernel, stride), nn.BatchNorm2d(outputs))
