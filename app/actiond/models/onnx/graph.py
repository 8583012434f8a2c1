"""Write ONNX graphs from NumPy weights, in fp32 or with int8 matrix products."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from actiond.core.arrays import Floats

FUSED = "com.microsoft"
"""The domain of onnxruntime's fused operators."""

LARGEST_PAIR = 128
"""x86 without VNNI adds the products of two neighbouring inputs in 16 bits, which hold 255 times this."""


@dataclass(frozen=True)
class Affine:
    """`x @ weight + bias` for a linear layer, with `weight` as (inputs, outputs); `x * weight + bias` in a norm."""

    weight: Floats
    bias: Floats


@dataclass(frozen=True)
class Grid:
    """How one layer's input channels become bytes: `round((x - centre) / step)`.

    The grid is fixed ahead of time, so a frame's features never depend on the other frames in its batch.
    """

    centre: Floats
    step: Floats
    mean: Floats


class Graph:
    """An ONNX graph under construction. Tensors are referred to by name."""

    epsilon = 1e-5
    """Of the layer norms."""
    activation = "QuickGelu"
    activation_floor = -0.165
    """The operator in `gelu_linear`, and the least that it gives."""

    def __init__(self, grids: Mapping[str, Grid] | None = None) -> None:
        """Linear layers named in `grids` are written in int8, and the rest in fp32."""
        self.grids = grids or {}
        self.linear_layers: dict[str, tuple[str, Affine]] = {}
        """Each fp32 linear layer's input tensor and weights, which is what calibration measures."""
        self._model = helper.make_model(
            helper.make_graph([], "actiond", [], []),
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(FUSED, 1)],
            ir_version=10,
        )
        self._graph = self._model.graph

    def input(self, name: str, dtype: type[np.generic], *shape: int | str) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def output(self, name: str, tensor: str) -> None:
        self._graph.node.append(helper.make_node("Identity", [tensor], [name]))
        self._graph.output.append(helper.make_empty_tensor_value_info(name))

    def op(self, kind: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """Add a node. An input that is not a tensor's name becomes a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{kind}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, names, [result], domain=domain, **attributes))
        return result

    def slice(self, x: str, start: int, stop: int, *, axis: int) -> str:
        return self.op("Slice", x, [start], [stop], [axis])

    def norm(self, x: str, scale: Affine) -> str:
        return self.op("LayerNormalization", x, scale.weight, scale.bias, axis=-1, epsilon=self.epsilon)

    def unit(self, x: str) -> str:
        return self.op("LpNormalization", x, axis=-1, p=2)

    def linear(self, name: str, x: str, layer: Affine, *, norm: Affine | None = None) -> str:
        """Apply `layer` to `x`, after the layer norm `norm` if there is one."""
        grid = self.grids.get(name)
        if grid is None:
            x = self.norm(x, norm) if norm else x
            self.linear_layers[name] = (x, layer)
            return self.op("Add", self.op("MatMul", x, layer.weight), layer.bias)
        if norm:  # the norm's own scale and shift apply the grid at no cost
            x = self.norm(x, Affine(norm.weight / grid.step, (norm.bias - grid.centre) / grid.step))
        else:
            x = self.op("Sub", self.op("Mul", x, 1 / grid.step), grid.centre / grid.step)
        return self.byte_linear(self.op("QuantizeLinear", x, 1.0, np.uint8(128)), layer, grid)

    def gelu_linear(self, name: str, x: str, layer: Affine) -> str:
        """Apply `layer` to the activation of `x`, with `x` as (batch, tokens, channels).

        The activation has a floor and a very long tail, so on a fixed grid it loses more than all other layers
        together. Each token's grid is stretched from the floor to that token's own peak instead.
        """
        x = self.op(self.activation, x, domain=FUSED)
        grid = self.grids.get(name)
        if grid is None:
            return self.linear(name, x, layer)
        rows = self.op("Reshape", self.op("Sub", x, self.activation_floor), [-1, len(layer.weight)])
        rows = self.op("Mul", rows, 1 / grid.step)
        stretch = self.op("Div", self.op("ReduceMax", rows, [1], keepdims=0), 255.0)
        floor = np.full_like(grid.step, self.activation_floor)
        weight, scale, bias = quantize(layer, replace(grid, centre=floor))
        product = self.op(
            "MatMulIntegerToFloat", self.op("QuantizeLinear", rows, stretch, axis=0), weight, 1.0, scale, domain=FUSED
        )
        y = self.op("Add", self.op("Mul", product, self.op("Unsqueeze", stretch, [1])), bias)
        return self.op("Reshape", y, self.op("Concat", self.op("Shape", x, end=2), [len(bias)], axis=0))

    def byte_linear(self, x: str, layer: Affine, grid: Grid) -> str:
        """Apply `layer` to bytes that lie on `grid`, with 128 at its centre."""
        weight, scale, bias = quantize(layer, grid)
        return self.op("MatMulIntegerToFloat", x, weight, 1.0, scale, np.uint8(128), "", bias, domain=FUSED)

    def save(self, path: Path) -> None:
        """Write the graph, with its weights in a second file that onnxruntime maps instead of copying."""
        onnx.save(self._model, path, save_as_external_data=True, location=f"{path.stem}.weights")

    def serialise(self) -> bytes:
        return bytes(self._model.SerializeToString())

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name


def quantize(layer: Affine, grid: Grid) -> tuple[np.ndarray, Floats, Floats]:
    """Give int8 weights, a scale per output, and a bias that makes the layer exact on its mean input."""
    rounded, scale = round_weights(layer.weight * grid.step[:, None])
    mean_bytes = (grid.mean - grid.centre) / grid.step
    bias = layer.bias + grid.mean @ layer.weight - mean_bytes @ rounded.astype(np.float32) * scale
    return rounded, scale, bias


def round_weights(weight: Floats, least_scale: Floats | float = 1e-14) -> tuple[np.ndarray, Floats]:
    """`weight` (inputs, outputs) in int8, with a scale per output, such that no processor's sums can saturate.

    Seven bits would ensure that. But only neighbouring weights are added in 16 bits, and two are seldom both large,
    so bounding their sum keeps most of the eighth bit. Every processor then runs the same weights at its full speed.
    """
    largest = np.abs(weight).max(axis=0)
    largest_pair = np.abs(weight[:-1:2] + weight[1::2]).max(axis=0, initial=0)
    # Rounding moves a pair's sum by at most one.
    scale = np.maximum(largest / 127, largest_pair / (LARGEST_PAIR - 1))
    scale = np.maximum(scale, least_scale)
    return np.rint(weight / scale).astype(np.int8), scale


def read_grids(path: Path) -> dict[str, Grid]:
    """Read a file that has, for each layer, rows of centres, log steps and means."""
    rows = {name: tensor.astype(np.float32) for name, tensor in load_file(path).items()}
    return {name: Grid(centre, np.exp(log_step), mean) for name, (centre, log_step, mean) in rows.items()}
