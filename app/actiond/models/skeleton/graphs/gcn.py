"""Write a trained GCN as an ONNX graph. Tensors are `(batch, channels, joints, frames)`."""

from collections.abc import Mapping

import numpy as np

from actiond.core.arrays import Floats
from actiond.models.onnx.graph import Graph
from actiond.models.skeleton.design import EMBEDDING, GcnDesign, GraphModule, Mixture, skeleton_graphs
from actiond.models.skeleton.motion import input_channels, stream_channels


def gcn_graph(design: GcnDesign, weights: Mapping[str, Floats]) -> Graph:
    """From `inputs`, as `network_inputs` gives them, to `logits` and the pooled features, `description`."""
    graph = Graph()
    shape = input_channels(design.layout), len(design.layout.joints), design.frames
    x = graph.input("inputs", np.float32, "batch", *shape)
    writer = _Writer(graph, design, {name: tensor.astype(np.float32) for name, tensor in weights.items()})
    descriptions, logits = [], []
    for number, channels in enumerate(stream_channels(design.layout)):
        descriptions.append(writer.stream(f"streams.{number}", graph.op("Gather", x, channels, axis=1)))
        logits.append(writer.linear(f"streams.{number}.classify", descriptions[-1]))
    graph.output("logits", graph.op("Mean", *logits))
    graph.output("description", graph.op("Concat", *descriptions, axis=1))
    return graph


class _Writer:
    """Each method takes the name that PyTorch gave to the part that it writes."""

    def __init__(self, graph: Graph, design: GcnDesign, weights: Mapping[str, Floats]) -> None:
        self._op, self._design, self._weights = graph.op, design, weights
        self._fixed = skeleton_graphs(design.layout)

    def stream(self, name: str, x: str) -> str:
        op = self._op
        per_joint = op("Reshape", x, [0, -1, self._design.frames])
        standard = op("Reshape", self._norm(f"{name}.standardise", per_joint), op("Shape", x))
        x = op("Relu", op("Add", self._conv(f"{name}.embed", standard), self._weights[f"{name}.identity"]))
        for number, (mixture, stride) in enumerate(zip(self._design.mixtures, self._design.strides, strict=True)):
            x = self._layer(f"{name}.layers.{number}", x, mixture, stride)
        pooled = op("Concat", op("ReduceMean", x, [3]), op("ReduceMax", x, [3]), axis=1)
        return op("Flatten", op("Transpose", pooled, perm=[0, 2, 1, 3]))

    def linear(self, name: str, x: str) -> str:
        return self._op("Gemm", x, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"], transB=1)

    def _layer(self, name: str, x: str, mixture: Mixture, stride: int) -> str:
        op = self._op
        parts = (op("Mul", self._module(name, module, x), float(weight)) for module, weight in mixture.items())
        neighbours = op("MatMul", op("Sum", self._weights[f"{name}.offset"], *parts), x)
        y = op("Relu", self._normalised(f"{name}.spatial", op("Concat", x, neighbours, axis=1)))
        y = self._normalised(f"{name}.temporal", y, stride)
        if f"{name}.shortcut.0.weight" in self._weights:
            x = self._normalised(f"{name}.shortcut", x, stride)
        return op("Relu", op("Add", y, x))

    def _module(self, layer: str, module: GraphModule, x: str) -> str | Floats:
        """The module's graph, as `(joints, joints)` or `(batch, 1, joints, joints)`."""
        if module in self._fixed:
            return self._fixed[module]
        op = self._op
        for step in range(len(module)):
            x = self._conv(f"{layer}.graphs.{module}.project.{step}", x)
        halves = op("Reshape", x, [0, 2, EMBEDDING, len(self._design.layout.joints), -1])
        theta, phi = op("Gather", halves, 0, axis=1), op("Gather", halves, 1, axis=1)
        likeness = op("ReduceSum", op("MatMul", theta, op("Transpose", phi, perm=[0, 1, 3, 2])), [1])
        terms = op("CastLike", op("Mul", op("Shape", x, start=3), EMBEDDING), 1.0)
        return op("Softmax", op("Div", likeness, op("Sqrt", terms)), axis=-1)

    def _normalised(self, name: str, x: str, stride: int = 1) -> str:
        return self._norm(f"{name}.1", self._conv(f"{name}.0", x, stride))

    def _conv(self, name: str, x: str, stride: int = 1) -> str:
        kernel = self._weights[f"{name}.weight"]
        return self._op("Conv", x, kernel, strides=[1, stride], pads=[0, kernel.shape[-1] // 2] * 2)

    def _norm(self, name: str, x: str) -> str:
        parts = (self._weights[f"{name}.{part}"] for part in ("weight", "bias", "running_mean", "running_var"))
        return self._op("BatchNormalization", x, *parts)
