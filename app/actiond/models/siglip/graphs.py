"""SigLIP 2's weights as two graphs: a picture tower and a text tower, which end in the same space."""

from collections.abc import Mapping

import numpy as np

from actiond.models.onnx.graph import FUSED, Affine, Graph, Grid
from actiond.models.onnx.transformer import HEAD, Checkpoint, feed_forward, self_attention

PATCH, WIDTH, LAYERS = 16, 768, 12
PATCH_BYTES = PATCH * PATCH * 3


class SiglipGraph(Graph):
    epsilon = 1e-6
    activation = "FastGelu"
    activation_floor = -0.1701


def picture_tower(weights: Checkpoint, grids: Mapping[str, Grid]) -> Graph:
    """`patches` (pictures, patches, 16 x 16 x rgb) and their `positions` (patches, 768) to unit `vectors`."""
    g = SiglipGraph(grids)
    patches = g.input("patches", np.uint8, "pictures", "count", PATCH_BYTES)
    h = g.op("Add", _embed_patches(g, weights, patches), g.input("positions", np.float32, "count", WIDTH))
    for index in range(LAYERS):
        layer = f"vision_model.encoder.layers.{index}"
        h = g.op("Add", h, self_attention(g, weights, layer, h))
        h = feed_forward(g, weights, layer, h)
    pooled = _attention_pool(g, weights, h)
    pooled = feed_forward(g, weights, "vision_model.head", pooled, names=("layernorm", "mlp.fc1", "mlp.fc2"))
    g.output("vectors", g.unit(g.op("Squeeze", pooled, [1])))
    return g


def text_tower(weights: Checkpoint, grids: Mapping[str, Grid]) -> Graph:
    """Tokens' `embeddings` (texts, 64, 768) to unit `vectors`. The large table of embeddings stays outside."""
    g = SiglipGraph(grids)
    positions = weights["text_model.embeddings.position_embedding.weight"]
    length = len(positions)
    h = g.op("Add", g.input("embeddings", np.float32, "texts", length, WIDTH), positions)
    for index in range(LAYERS):
        layer = f"text_model.encoder.layers.{index}"
        h = g.op("Add", h, self_attention(g, weights, layer, h))
        if index == LAYERS - 1:
            h = g.slice(h, length - 1, length, axis=1)  # only the last token is read
        h = feed_forward(g, weights, layer, h)
    norm = weights.norm("text_model.final_layer_norm")
    projected = g.linear("text_model.head", h, weights.linear("text_model.head"), norm=norm)
    g.output("vectors", g.unit(g.op("Squeeze", projected, [1])))
    return g


def _embed_patches(g: Graph, weights: Checkpoint, patches: str) -> str:
    """The patch convolution as a matrix product, with the scaling of colours to [-1, 1] folded into it."""
    name = "vision_model.embeddings.patch_embedding"
    kernel = weights[f"{name}.weight"].transpose(2, 3, 1, 0).reshape(PATCH_BYTES, WIDTH)
    product = g.op("MatMul", g.op("Cast", patches, to=1), kernel / 127.5)
    return g.op("Add", product, weights[f"{name}.bias"] - kernel.sum(axis=0))


def _attention_pool(g: Graph, weights: Checkpoint, h: str) -> str:
    """One learned query attends to all patches."""
    name = "vision_model.head.attention"
    weight, bias = weights[f"{name}.in_proj_weight"].T, weights[f"{name}.in_proj_bias"]
    query = weights["vision_model.head.probe"] @ weight[:, :WIDTH] + bias[:WIDTH]
    norm = weights.norm("vision_model.post_layernorm")
    keys_values = g.linear(f"{name}.kv", h, Affine(weight[:, WIDTH:], bias[WIDTH:]), norm=norm)
    attended = g.op(
        "MultiHeadAttention",
        g.op("Expand", query, g.op("Concat", g.op("Shape", h, end=1), [1, WIDTH], axis=0)),
        g.slice(keys_values, 0, WIDTH, axis=2),
        g.slice(keys_values, WIDTH, 2 * WIDTH, axis=2),
        num_heads=WIDTH // HEAD,
        domain=FUSED,
    )
    return g.linear(f"{name}.out_proj", attended, weights.linear(f"{name}.out_proj"))
