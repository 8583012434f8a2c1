"""Blocks that let every position of a feature map see all the others. Each starts as the identity."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from actiond.models.resnet.design import SCOPES, ResNetDesign


class ContextBlock(nn.Module, ABC):
    """`z = x + response(x)`, on `(clips, channels, frames, height, width)`."""

    def __init__(self, design: ResNetDesign) -> None:
        super().__init__()
        self._design = design
        self._apart, self._along = SCOPES[design.scope]

    def forward(self, x: Tensor) -> Tensor:
        order = 0, *self._apart, *self._along, 1
        x = x.permute(order)
        z = self.positions(x) + self.response(x)
        return z.reshape(x.shape).permute(np.argsort(order).tolist())

    def positions(self, x: Tensor) -> Tensor:
        """Flatten the axes that the block looks along, giving `(..., positions, channels)`."""
        return x.flatten(1 + len(self._apart), -2)

    @abstractmethod
    def response(self, x: Tensor) -> Tensor:
        """What to add to each position, from `x` with its channels last."""


class NonLocal(ContextBlock):
    """Wang et al. 2018: `z_i = x_i + W_z (1 / C) sum_j f(x_i, x_j) g(x_j)`."""

    def __init__(self, channels: int, design: ResNetDesign) -> None:
        super().__init__(design)
        inner, embedded = channels // design.reduction, design.pairwise != "gaussian"
        self.theta = nn.Linear(channels, inner) if embedded else nn.Identity()
        self.phi = nn.Linear(channels, inner) if embedded else nn.Identity()
        self.g = nn.Linear(channels, inner)
        self.w_z = zeroed(nn.Linear(inner, channels))
        if design.pairwise == "concatenation":
            self.w_f = nn.Linear(2 * inner, 1, bias=False)

    def response(self, x: Tensor) -> Tensor:
        theta, phi, g = self.positions(self.theta(x)), self._keys(self.phi(x)), self._keys(self.g(x))
        if self._design.pairwise == "concatenation":
            of_query, of_key = self.w_f.weight.T.chunk(2)
            f = (theta @ of_query + (phi @ of_key).mT).relu()
        else:
            f = theta @ phi.mT
        normalised = f.softmax(-1) if self._design.pairwise.endswith("gaussian") else f / f.shape[-1]
        z: Tensor = self.w_z(normalised @ g)
        return z

    def _keys(self, values: Tensor) -> Tensor:
        if self._design.pools_keys:
            values = functional.max_pool3d(values.movedim(-1, 1), (1, 2, 2)).movedim(1, -1)
        return self.positions(values)


class SharedContext(ContextBlock):
    """Cao et al. 2019: one attention map serves every position, `z_i = x_i + transform(sum_j softmax(W_k x)_j x_j)`."""

    def __init__(self, channels: int, design: ResNetDesign) -> None:
        super().__init__(design)
        self.w_k = nn.Linear(channels, 1)

    def response(self, x: Tensor) -> Tensor:
        x = self.positions(x)
        return self.transform(self.w_k(x).mT.softmax(-1) @ x)

    @abstractmethod
    def transform(self, context: Tensor) -> Tensor: ...


class SimplifiedNonLocal(SharedContext):
    def __init__(self, channels: int, design: ResNetDesign) -> None:
        super().__init__(channels, design)
        self.w_v = zeroed(nn.Linear(channels, channels))

    def transform(self, context: Tensor) -> Tensor:
        return functional.linear(context, self.w_v.weight, self.w_v.bias)


class GlobalContext(SharedContext):
    def __init__(self, channels: int, design: ResNetDesign) -> None:
        super().__init__(channels, design)
        inner = channels // design.reduction
        self.w_v1, self.norm = nn.Linear(channels, inner), nn.LayerNorm(inner)
        self.w_v2 = zeroed(nn.Linear(inner, channels))

    def transform(self, context: Tensor) -> Tensor:
        z: Tensor = self.w_v2(self.norm(self.w_v1(context)).relu())
        return z


def make_block(channels: int, design: ResNetDesign) -> ContextBlock:
    if design.block == "non-local":
        return NonLocal(channels, design)
    return GlobalContext(channels, design) if design.block == "gc" else SimplifiedNonLocal(channels, design)


@torch.no_grad()
def zeroed(layer: nn.Linear) -> nn.Linear:
    layer.weight.zero_()
    layer.bias.zero_()
    return layer
