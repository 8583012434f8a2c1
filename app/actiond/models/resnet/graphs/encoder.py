"""The frozen part of a ResNet as a frame encoder, in int8 from the first convolution to the last.

Training reads its features from this same graph, so what is trained after it has already seen the rounding.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto

from actiond.core.arrays import Floats
from actiond.models.onnx.graph import FUSED, Graph, round_weights
from actiond.models.resnet.design import MOTION_STAGE, Conv, ResNetDesign
from actiond.models.resnet.imagenet import Weights, picture_scale

RANGES = "ranges."
"""Followed by a tensor's name, the key of its least and greatest value among a model's weights."""


@dataclass(frozen=True)
class _Quantised:
    """A tensor that stands for `(byte - zero) * step`."""

    name: str
    step: Floats
    zero: np.ndarray

    @property
    def inputs(self) -> tuple[str, Floats, np.ndarray]:
        return self.name, self.step, self.zero


def frame_encoder(design: ResNetDesign, weights: Weights) -> Graph:
    """From `pictures` to `maps`, and to the earlier `motion_maps` if the design reads motion.

    All are bytes, as `(frames, height, width, channels)`.
    """
    graph = Graph()
    pictures = graph.op("QuantizeLinear", _pictures(graph, design), *grid_of(weights, "pictures"))
    x = _quantised_conv(graph, _Quantised(pictures, *grid_of(weights, "pictures")), design.stem, weights)
    x = _Quantised(_max_pool(graph, x.name), x.step, x.zero)
    outputs = {}
    for unit in design.frozen_units:  # a grid that starts at zero does the work of a ReLU
        y = x
        for conv in unit.convs:
            y = _quantised_conv(graph, y, conv, weights)
        shortcut = _quantised_conv(graph, x, unit.shortcut, weights) if unit.shortcut else x
        grid = grid_of(weights, unit.name)
        added = graph.op("QLinearAdd", *y.inputs, *shortcut.inputs, *grid, domain=FUSED)
        x = outputs[unit] = _Quantised(added, *grid)
    graph.output("maps", graph.op("Transpose", x.name, perm=[0, 2, 3, 1]))
    if design.motion:
        motion_maps = outputs[design.last_of(MOTION_STAGE)]
        graph.output("motion_maps", graph.op("Transpose", motion_maps.name, perm=[0, 2, 3, 1]))
    return graph


def range_finder(design: ResNetDesign, weights: Weights) -> Graph:
    """The same network in fp32. It gives the least and greatest value of each tensor that will become bytes."""
    graph = Graph()

    def measured(name: str, x: str) -> str:
        ends = [graph.op(kind, graph.op("Reshape", x, [-1])) for kind in ("ReduceMin", "ReduceMax")]
        graph.output(RANGES + name, graph.op("Concat", *ends, axis=0))
        return x

    def convolve(x: str, conv: Conv, *, relu: bool) -> str:
        y = graph.op("Conv", x, *_kernel_and_bias(conv, weights), **_geometry(conv))
        return measured(conv.name, graph.op("Relu", y) if relu else y)

    pictures = measured("pictures", _pictures(graph, design))
    x = _max_pool(graph, convolve(pictures, design.stem, relu=True))
    for unit in design.frozen_units:
        y = x
        for conv in unit.convs:
            y = convolve(y, conv, relu=conv is not unit.convs[-1])
        shortcut = convolve(x, unit.shortcut, relu=False) if unit.shortcut else x
        x = measured(unit.name, graph.op("Relu", graph.op("Add", y, shortcut)))
    return graph


def grid_of(weights: Weights, name: str) -> tuple[Floats, np.ndarray]:
    """The step and the zero of the bytes that hold a tensor."""
    least, greatest = weights[RANGES + name].astype(np.float32)
    least = min(least, 0)
    step = max(greatest - least, 1e-3) / 255
    return np.asarray(step, np.float32), np.asarray(min(round(-least / step), 255), np.uint8)


def maps_scale(design: ResNetDesign, weights: Weights) -> tuple[Floats, Floats]:
    """The `zero` and `step` of the bytes that the trained part is given: frozen features, or else pictures."""
    if not design.frozen_units:
        return picture_scale(design)
    step, zero = grid_of(weights, design.frozen_units[-1].name)
    return zero.astype(np.float32)[None], step[None]


def _pictures(graph: Graph, design: ResNetDesign) -> str:
    zero, step = picture_scale(design)
    pictures = graph.input("pictures", np.uint8, "frames", "height", "width", design.stem.inputs)
    centred = graph.op("Sub", graph.op("Cast", pictures, to=TensorProto.FLOAT), zero)
    return graph.op("Transpose", graph.op("Mul", centred, step), perm=[0, 3, 1, 2])


def _quantised_conv(graph: Graph, x: _Quantised, conv: Conv, weights: Weights) -> _Quantised:
    kernel, bias = _kernel_and_bias(conv, weights)
    # A dead filter has weights near zero, on whose own scale its bias would overflow 32 bits.
    least_scale = (np.abs(bias) / x.step / 2**23 + 1e-12) / 127
    channels_last = kernel.transpose(2, 3, 1, 0)  # the order in which the products are added
    columns, scale = round_weights(channels_last.reshape(-1, len(kernel)), least_scale)
    rounded = columns.reshape(channels_last.shape).transpose(3, 2, 0, 1), scale, np.zeros(len(scale), np.int8)
    whole_bias = np.rint(bias / scale / x.step).astype(np.int32)
    grid = grid_of(weights, conv.name)
    y = graph.op("QLinearConv", *x.inputs, *rounded, *grid, whole_bias, **_geometry(conv))
    return _Quantised(y, *grid)


def _kernel_and_bias(conv: Conv, weights: Weights) -> tuple[Floats, Floats]:
    return weights[f"convs.{conv.name}.weight"][:, :, 0], weights[f"convs.{conv.name}.bias"]


def _geometry(conv: Conv) -> dict[str, Any]:
    return {"strides": conv.stride[1:], "pads": 2 * conv.padding[1:]}


def _max_pool(graph: Graph, x: str) -> str:
    return graph.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])
