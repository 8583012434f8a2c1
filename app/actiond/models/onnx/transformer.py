"""Transformer layers, from a checkpoint that names its tensors as Hugging Face's CLIP does."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from actiond.core.arrays import Floats
from actiond.models.onnx.graph import FUSED, Affine, Graph

HEAD = 64
"""The width of one attention head."""


class Checkpoint:
    """Reads tensors from a safetensors file as they are asked for."""

    def __init__(self, path: Path) -> None:
        self._file: Any = safe_open(path, "np")
        self._names = set(self._file.keys())  # type: ignore[no-untyped-call]

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self._file.get_tensor(name))

    def linear(self, *names: str) -> Affine:
        """One linear layer, or several that share an input, side by side."""
        weights = [self[f"{name}.weight"].T for name in names]
        biases = [
            self[f"{name}.bias"] if f"{name}.bias" in self._names else np.zeros_like(weight[0])
            for name, weight in zip(names, weights, strict=True)
        ]
        return Affine(np.concatenate(weights, axis=1), np.concatenate(biases))

    def norm(self, name: str) -> Affine:
        return Affine(self[f"{name}.weight"], self[f"{name}.bias"])


def self_attention(g: Graph, weights: Checkpoint, layer: str, h: str, *, causal: bool = False) -> str:
    """What attention adds to `h`."""
    name = f"{layer}.self_attn"
    projection = weights.linear(*(f"{name}.{part}_proj" for part in "qkv"))
    width = len(projection.weight)
    qkv = g.linear(f"{name}.qkv", h, projection, norm=weights.norm(f"{layer}.layer_norm1"))
    attended = g.op(
        "MultiHeadAttention",
        *(g.slice(qkv, part * width, (part + 1) * width, axis=2) for part in range(3)),
        num_heads=width // HEAD,
        unidirectional=int(causal),
        domain=FUSED,
    )
    return g.linear(f"{name}.out_proj", attended, weights.linear(f"{name}.out_proj"))


def feed_forward(
    g: Graph,
    weights: Checkpoint,
    layer: str,
    h: str,
    names: tuple[str, str, str] = ("layer_norm2", "mlp.fc1", "mlp.fc2"),
) -> str:
    """`h` after the layer's two-layer perceptron, whose norm and layers have these `names`."""
    norm, up, down = (f"{layer}.{name}" for name in names)
    hidden = g.linear(up, h, weights.linear(up), norm=weights.norm(norm))
    return g.op("Add", h, g.gelu_linear(down, hidden, weights.linear(down)))
