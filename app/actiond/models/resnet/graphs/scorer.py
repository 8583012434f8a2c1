"""The trained part of a network as a graph from one window's feature maps to logits.

It mirrors `training.network`, and every export is checked against that.
"""

import numpy as np
from onnx import TensorProto

from actiond.core.arrays import Floats
from actiond.models.onnx.graph import Graph
from actiond.models.resnet.design import ROOT_FLOOR, SHRINKS_TIME, Conv, ResNetDesign
from actiond.models.resnet.graphs.blocks import context_block
from actiond.models.resnet.graphs.encoder import maps_scale
from actiond.models.resnet.graphs.heads import classify
from actiond.models.resnet.imagenet import Weights


def window_scorer(design: ResNetDesign, weights: Weights) -> Graph:
    """Inputs are `maps`, as bytes of `(1, frames, height, width, channels)`, and if need be `focus` and `motion`."""
    graph = Graph()
    zero, step = maps_scale(design, weights)
    maps = graph.input("maps", np.uint8, 1, "frames", "height", "width", design.map_channels)
    x = graph.op("Mul", graph.op("Sub", graph.op("Cast", maps, to=TensorProto.FLOAT), zero), step)
    x = _trunk(graph, graph.op("Transpose", x, perm=[0, 4, 1, 2, 3]), design, weights)
    graph.output("logits", classify(graph, _embed(graph, x, design, weights), design, weights))
    return graph


def _trunk(graph: Graph, x: str, design: ResNetDesign, weights: Weights) -> str:
    """`x` is `(1, channels, frames, height, width)`."""
    if not design.frozen_units:
        x = graph.op("Relu", _convolve(graph, x, design.stem, weights))
        x = graph.op("MaxPool", x, kernel_shape=[1, 3, 3], strides=design.stem.stride, pads=[0, 1, 1] * 2)
    for unit in design.units:
        if unit in design.trained_units:
            y = _convolve(graph, x, unit.convs[0], weights)
            for conv in unit.convs[1:]:
                y = _convolve(graph, graph.op("Relu", y), conv, weights)
            shortcut = _convolve(graph, x, unit.shortcut, weights) if unit.shortcut else x
            x = graph.op("Relu", graph.op("Add", y, shortcut))
        if unit in design.units_with_blocks:
            x = context_block(graph, x, design, weights, f"blocks.{unit.name}")
        if design.shrink_time and unit == design.last_of(SHRINKS_TIME):
            x = graph.op("MaxPool", x, kernel_shape=[2, 1, 1], strides=[2, 1, 1], ceil_mode=1)
    return x


def _convolve(graph: Graph, x: str, conv: Conv, weights: Weights) -> str:
    kernel: Floats = weights[f"convs.{conv.name}.weight"]
    if (taps := weights.get(f"convs.{conv.name}.taps")) is not None:
        kernel = kernel * taps[:, None, :, None, None]
    return graph.op("Conv", x, kernel, weights[f"convs.{conv.name}.bias"], strides=conv.stride, pads=2 * conv.padding)


def _embed(graph: Graph, x: str, design: ResNetDesign, weights: Weights) -> str:
    """Pool each frame's map to a vector, giving `(frames, features)`."""
    if not design.motion:
        steps = graph.op("Transpose", graph.op("ReduceMean", x, [0, 3, 4], keepdims=0))
    else:
        focus = graph.input("focus", np.float32, 1, "frames", "height", "width")
        motion = graph.input("motion", np.float32, 1, "frames", design.motion_features)
        seen = graph.op("Transpose", graph.op("ReduceSum", graph.op("Mul", x, focus), [0, 3, 4], keepdims=0))
        seen = graph.op("Div", seen, graph.op("Sqrt", graph.op("Add", graph.op("Abs", seen), ROOT_FLOOR)))
        steps = graph.op("Concat", seen, graph.op("Squeeze", motion, [0]), axis=1)
    return graph.op("Mul", graph.op("Sub", steps, weights["centre"]), weights["gain"])
