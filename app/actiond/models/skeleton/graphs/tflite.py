"""Translate BlazePose's TFLite networks to ONNX, so that the service needs one runtime.

TFLite keeps channels last and ONNX keeps them first. Pictures are transposed once on the way in, and once where a
`RESHAPE` or an output ends the convolutions.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tflite

from actiond.models.onnx.graph import Graph

CHANNELS_FIRST, CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]
DTYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.FLOAT16: "<f2", tflite.TensorType.INT32: "<i4"}
INDEX_VECTORS = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}


def translate(path: Path, outputs: Mapping[str, int], *, pixel_range: tuple[float, float]) -> Graph:
    """A graph from `picture`, as bytes `(1, height, width, rgb)`, to the network's outputs at the given positions.

    Whatever leads only to other outputs is left out. `pixel_range` is what the network expects for black and white.
    """
    translator = _Translator(path, pixel_range)
    for name, position in outputs.items():
        translator.graph.output(name, translator.channels_last(translator.network.Outputs(position)))
    return translator.graph


class _Translator:
    """Writes each tensor when it is first asked for. Tensors are numbers in TFLite and names in ONNX."""

    def __init__(self, path: Path, pixel_range: tuple[float, float]) -> None:
        self._model = tflite.Model.GetRootAs(path.read_bytes())
        self.network = self._model.Subgraphs(0)
        operators = map(self.network.Operators, range(self.network.OperatorsLength()))
        self._makers = {operator.Outputs(0): operator for operator in operators}
        self.graph = graph = Graph()
        source, (black, white) = self.network.Inputs(0), pixel_range
        x = graph.op("Transpose", graph.input("picture", np.uint8, *self._shape(source)), perm=CHANNELS_FIRST)
        x = graph.op("DequantizeLinear", x, (white - black) / 255)
        self._names = {source: graph.op("Add", x, float(black)) if black else x}

    def channels_last(self, tensor: int) -> str:
        x = self._name(tensor)
        return self.graph.op("Transpose", x, perm=CHANNELS_LAST) if len(self._shape(tensor)) == 4 else x

    def _name(self, tensor: int) -> str:
        if tensor not in self._names:
            writers: dict[str, Callable[[Any], str]] = {
                "ADD": self._add,
                "CONCATENATION": self._concatenate,
                "CONV_2D": self._convolve,
                "DEPTHWISE_CONV_2D": self._convolve_depthwise,
                "DEPTH_TO_SPACE": self._depth_to_space,
                "LOGISTIC": lambda operator: self.graph.op("Sigmoid", self._input(operator)),
                "MAX_POOL_2D": self._pool,
                "PAD": self._pad,
                "RESHAPE": self._reshape,
                "RESIZE_BILINEAR": self._resize,
            }
            operator = self._makers[tensor]
            kind = tflite.opcode2name(self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
            self._names[tensor] = writers[kind](operator)
        return self._names[tensor]

    def _add(self, operator: Any) -> str:
        return self._activate(self.graph.op("Add", *self._inputs(operator)), _options(operator, tflite.AddOptions))

    def _concatenate(self, operator: Any) -> str:
        axis = _options(operator, tflite.ConcatenationOptions).Axis()
        return self.graph.op("Concat", *self._inputs(operator), axis=axis)

    def _convolve(self, operator: Any) -> str:
        kernel = self._constant(operator.Inputs(1)).transpose(CHANNELS_FIRST)
        return self._conv(operator, kernel, _options(operator, tflite.Conv2DOptions), groups=1)

    def _convolve_depthwise(self, operator: Any) -> str:
        kernel = self._constant(operator.Inputs(1)).transpose(3, 0, 1, 2)
        return self._conv(operator, kernel, _options(operator, tflite.DepthwiseConv2DOptions), groups=len(kernel))

    def _conv(self, operator: Any, kernel: np.ndarray, options: Any, *, groups: int) -> str:
        bias = self._constant(operator.Inputs(2))
        x = self.graph.op("Conv", self._input(operator), kernel, bias, group=groups, **_sliding(options))
        return self._activate(x, options)

    def _depth_to_space(self, operator: Any) -> str:
        size = _options(operator, tflite.DepthToSpaceOptions).BlockSize()
        return self.graph.op("DepthToSpace", self._input(operator), blocksize=size)

    def _pool(self, operator: Any) -> str:
        options = _options(operator, tflite.Pool2DOptions)
        kernel = [options.FilterHeight(), options.FilterWidth()]
        x = self.graph.op("MaxPool", self._input(operator), kernel_shape=kernel, **_sliding(options))
        return self._activate(x, options)

    def _pad(self, operator: Any) -> str:
        margins = self._constant(operator.Inputs(1))[CHANNELS_FIRST].T.ravel()
        return self.graph.op("Pad", self._input(operator), margins.astype(np.int64))

    def _reshape(self, operator: Any) -> str:
        return self.graph.op("Reshape", self.channels_last(operator.Inputs(0)), self._shape(operator.Outputs(0)))

    def _resize(self, operator: Any) -> str:
        options = _options(operator, tflite.ResizeBilinearOptions)
        origin = "half_pixel" if options.HalfPixelCenters() else "align_corners" if options.AlignCorners() else None
        zoom = self._shape(operator.Outputs(0))[1] / self._shape(operator.Inputs(0))[1]
        attributes: dict[str, Any] = {"mode": "linear", "coordinate_transformation_mode": origin or "asymmetric"}
        return self.graph.op("Resize", self._input(operator), "", [1, 1, zoom, zoom], **attributes)

    def _activate(self, x: str, options: Any) -> str:
        kinds = tflite.ActivationFunctionType
        bounds = {kinds.NONE: [], kinds.RELU: [0.0], kinds.RELU6: [0.0, 6.0]}[options.FusedActivationFunction()]
        return self.graph.op("Clip", x, *bounds) if bounds else x

    def _input(self, operator: Any) -> str:
        return self._name(operator.Inputs(0))

    def _inputs(self, operator: Any) -> list[str]:
        return [self._name(tensor) for tensor in operator.InputsAsNumpy()]

    def _shape(self, tensor: int) -> list[int]:
        return list(map(int, self.network.Tensors(tensor).ShapeAsNumpy()))

    def _constant(self, number: int) -> np.ndarray:
        while number in self._makers:  # DEQUANTIZE and DENSIFY only unpack stored weights
            number = self._makers[number].Inputs(0)
        tensor = self.network.Tensors(number)
        values = self._model.Buffers(tensor.Buffer()).DataAsNumpy().view(DTYPES[tensor.Type()])
        if tensor.Sparsity():
            values = _densify(values, tensor.Sparsity(), self._shape(number))
        return np.asarray(values.reshape(self._shape(number)), np.float32 if values.dtype.kind == "f" else None)


def _densify(values: np.ndarray, sparsity: Any, shape: list[int]) -> np.ndarray:
    """Unpack compressed sparse rows, where a row runs along the last axis."""
    last = sparsity.DimMetadata(len(shape) - 1)
    starts = _view(last.ArraySegments(), INDEX_VECTORS[last.ArraySegmentsType()]).ValuesAsNumpy()
    columns = _view(last.ArrayIndices(), INDEX_VECTORS[last.ArrayIndicesType()]).ValuesAsNumpy()
    dense = np.zeros((len(starts) - 1, shape[-1]), values.dtype)
    dense[np.repeat(np.arange(len(dense)), np.diff(starts)), columns] = values
    return dense


def _sliding(options: Any) -> dict[str, Any]:
    padding = "SAME_UPPER" if options.Padding() == tflite.Padding.SAME else "NOTSET"
    return {"strides": [options.StrideH(), options.StrideW()], "auto_pad": padding}


def _options(operator: Any, kind: Any) -> Any:
    return _view(operator.BuiltinOptions(), kind)


def _view(table: Any, kind: Any) -> Any:
    """Read a member of a FlatBuffers union as `kind`."""
    view = kind()
    view.Init(table.Bytes, table.Pos)
    return view
