"""The non-local and global-context blocks as graphs. `training.blocks` has their equations."""

import numpy as np
from onnx import TensorProto

from actiond.models.onnx.graph import Graph
from actiond.models.resnet.design import SCOPES, ResNetDesign
from actiond.models.resnet.graphs.layers import Layers
from actiond.models.resnet.imagenet import Weights


def context_block(graph: Graph, x: str, design: ResNetDesign, weights: Weights, prefix: str) -> str:
    """`x` is `(1, channels, frames, height, width)`."""
    layers = Layers(graph, weights, prefix)
    apart, along = SCOPES[design.scope]
    order = [0, *apart, *along, 1]
    arranged = graph.op("Transpose", x, perm=order)
    response = _non_local if design.block == "non-local" else _global_context
    z = graph.op("Add", _positions(graph, arranged, design), response(layers, arranged, design))
    return graph.op("Transpose", graph.op("Reshape", z, graph.op("Shape", arranged)), perm=np.argsort(order).tolist())


def _positions(graph: Graph, arranged: str, design: ResNetDesign) -> str:
    """Flatten the axes that the block looks along, giving `(..., positions, channels)`."""
    kept = [0] * (1 + len(SCOPES[design.scope][0]))
    return graph.op("Reshape", arranged, graph.op("Concat", [*kept, -1], graph.op("Shape", arranged, start=4), axis=0))


def _non_local(layers: Layers, x: str, design: ResNetDesign) -> str:
    graph, embedded = layers.graph, design.pairwise != "gaussian"

    def keys(values: str) -> str:
        if design.pools_keys:
            values = graph.op("Transpose", values, perm=[0, 4, 1, 2, 3])
            values = graph.op("MaxPool", values, kernel_shape=[1, 2, 2], strides=[1, 2, 2])
            values = graph.op("Transpose", values, perm=[0, 2, 3, 4, 1])
        return _positions(graph, values, design)

    theta = _positions(graph, layers.linear("theta", x) if embedded else x, design)
    phi = keys(layers.linear("phi", x) if embedded else x)
    g = keys(layers.linear("g", x))
    if design.pairwise == "concatenation":
        of_query, of_key = np.split(layers["w_f.weight"].T, 2)
        query_terms = graph.op("MatMul", theta, of_query)
        key_terms = _swapped(graph, graph.op("MatMul", phi, of_key), design)
        f = graph.op("Relu", graph.op("Add", query_terms, key_terms))
    else:
        f = graph.op("MatMul", theta, _swapped(graph, phi, design))
    if design.pairwise.endswith("gaussian"):
        f = graph.op("Softmax", f, axis=-1)
    else:
        f = graph.op("Div", f, graph.op("Cast", graph.op("Shape", f, start=-1), to=TensorProto.FLOAT))
    return layers.linear("w_z", graph.op("MatMul", f, g))


def _global_context(layers: Layers, x: str, design: ResNetDesign) -> str:
    graph = layers.graph
    x = _positions(graph, x, design)
    attention = graph.op("Softmax", _swapped(graph, layers.linear("w_k", x), design), axis=-1)
    context = graph.op("MatMul", attention, x)
    if design.block == "simplified":
        return layers.linear("w_v", context)
    return layers.linear("w_v2", graph.op("Relu", layers.norm("norm", layers.linear("w_v1", context))))


def _swapped(graph: Graph, x: str, design: ResNetDesign) -> str:
    """Swap the last two axes of what `_positions` gave."""
    *rest, positions, channels = range(3 + len(SCOPES[design.scope][0]))
    return graph.op("Transpose", x, perm=[*rest, channels, positions])
