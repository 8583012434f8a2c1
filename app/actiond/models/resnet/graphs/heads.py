"""The ways from a window's frame vectors to its logits, as graphs. `training.heads` describes each."""

from collections.abc import Callable

import numpy as np

from actiond.core.arrays import Floats
from actiond.models.onnx.graph import Graph
from actiond.models.resnet.design import ATTENTION_HEADS, LOCAL_STEPS, LOCAL_STRIDE, LOCAL_WINDOW, Head, ResNetDesign
from actiond.models.resnet.graphs.layers import Layers
from actiond.models.resnet.imagenet import Weights


def classify(graph: Graph, steps: str, design: ResNetDesign, weights: Weights) -> str:
    """From `(frames, features)` to `(1, labels)`."""
    layers = Layers(graph, weights, "head")
    return layers.linear("classifier", _SUMMARIES[design.head](layers, steps, design))


def _average(layers: Layers, x: str, design: ResNetDesign) -> str:
    return layers.graph.op("ReduceMean", x, [0])


def _attention(layers: Layers, x: str, design: ResNetDesign) -> str:
    graph = layers.graph
    positions = graph.op("Slice", layers["positions"], [0], graph.op("Shape", x, end=1))
    x = graph.op("Add", layers.linear("project", x), positions)
    for block in (f"blocks.{number}" for number in range(design.layers)):
        normed = layers.norm(f"{block}.attention_norm", x)
        query, key, value = (
            graph.op("Reshape", layers.linear(f"{block}.{name}", normed), [0, ATTENTION_HEADS, -1])
            for name in ("query", "key", "value")
        )
        query = graph.op("Transpose", query, perm=[1, 0, 2])
        key = graph.op("Transpose", key, perm=[1, 2, 0])
        match = graph.op("MatMul", query, key)
        attention = graph.op("Softmax", graph.op("Mul", match, (design.width / ATTENTION_HEADS) ** -0.5), axis=-1)
        heads = graph.op("MatMul", attention, graph.op("Transpose", value, perm=[1, 0, 2]))
        x = graph.op("Add", x, graph.op("Reshape", graph.op("Transpose", heads, perm=[1, 0, 2]), [0, -1]))
        wide = layers.hidden(f"{block}.widen", layers.norm(f"{block}.forward_norm", x))
        x = graph.op("Add", x, layers.linear(f"{block}.narrow", wide))
    return _average(layers, x, design)


def _lstm(layers: Layers, x: str, design: ResNetDesign) -> str:
    graph = layers.graph
    x = graph.op("Unsqueeze", x, [1])
    for number in range(design.layers):
        w, r, w_bias, r_bias = (
            _onnx_gates(layers[f"lstm.{name}_l{number}"]) for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        x = graph.op("LSTM", x, w, r, np.concatenate([w_bias, r_bias], axis=1), hidden_size=design.width)
        x = graph.op("Squeeze", x, [1])
    x = graph.op("Squeeze", x, [1])
    ramp = graph.op("CumSum", graph.op("Expand", 1.0, graph.op("Shape", x, end=1)), 0)
    return graph.op("MatMul", graph.op("Unsqueeze", graph.op("LpNormalization", ramp, p=1), [0]), x)


def _onnx_gates(tensor: Floats) -> Floats:
    entry, forget, cell, output = np.split(tensor, 4)
    return np.concatenate([entry, output, forget, cell])[None]


def _conv_pool(layers: Layers, x: str, design: ResNetDesign) -> str:
    return layers.hidden("second", layers.hidden("first", layers.graph.op("ReduceMax", x, [0])))


def _late_pool(layers: Layers, x: str, design: ResNetDesign) -> str:
    return layers.graph.op("ReduceMax", layers.hidden("second", layers.hidden("first", x)), [0])


def _slow_pool(layers: Layers, x: str, design: ResNetDesign) -> str:
    local = layers.hidden("first", _local_maxima(layers.graph, x))
    return layers.hidden("second", layers.graph.op("ReduceMax", local, [0]))


def _local_pool(layers: Layers, x: str, design: ResNetDesign) -> str:
    local = layers.hidden("second", layers.hidden("first", _local_maxima(layers.graph, x)))
    return layers.graph.op("Reshape", local, [1, -1])


def _time_conv(layers: Layers, x: str, design: ResNetDesign) -> str:
    graph = layers.graph
    x = graph.op("Conv", _channels_first(graph, x), layers["conv.weight"], layers["conv.bias"], pads=[1, 1])
    return _conv_pool(layers, _frames_first(graph, graph.op("Relu", x)), design)


def _local_maxima(graph: Graph, x: str) -> str:
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    x = graph.op("Resize", _channels_first(graph, x), "", "", [LOCAL_STEPS], axes=[2], **nearest)
    return _frames_first(graph, graph.op("MaxPool", x, kernel_shape=[LOCAL_WINDOW], strides=[LOCAL_STRIDE]))


def _channels_first(graph: Graph, x: str) -> str:
    return graph.op("Unsqueeze", graph.op("Transpose", x), [0])


def _frames_first(graph: Graph, x: str) -> str:
    return graph.op("Transpose", graph.op("Squeeze", x, [0]))


_SUMMARIES: dict[Head, Callable[[Layers, str, ResNetDesign], str]] = {
    "average": _average,
    "attention": _attention,
    "lstm": _lstm,
    "conv-pool": _conv_pool,
    "late-pool": _late_pool,
    "slow-pool": _slow_pool,
    "local-pool": _local_pool,
    "time-conv": _time_conv,
}
