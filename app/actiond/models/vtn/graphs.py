"""X-CLIP's weights as the graphs of a VTN: a frame encoder, a temporal scorer and a text tower.

X-CLIP links frames inside its encoder through one message token per layer. Here that token attends to its
own frame alone, so a frame is encoded once however many windows it falls in.
"""

from collections.abc import Mapping

import numpy as np

from actiond.models.onnx.graph import FUSED, Affine, Graph, Grid
from actiond.models.onnx.transformer import HEAD, Checkpoint, feed_forward, self_attention

PICTURE, PATCH = 224, 32
SIDE = PICTURE // PATCH
TOKENS = 1 + SIDE * SIDE
MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


def frame_encoder(weights: Checkpoint, grids: Mapping[str, Grid]) -> Graph:
    """`pictures` (frames, 224, 224, rgb) to `features` (frames, 1 + patches, 512); row 0 is the whole frame."""
    g = Graph(grids)
    h = _embed_patches(g, weights, g.input("pictures", np.uint8, "frames", PICTURE, PICTURE, 3))
    h = g.norm(h, weights.norm("vision_model.pre_layernorm"))
    for index in range(12):
        layer = f"vision_model.encoder.layers.{index}"
        joined = g.op("Concat", h, _message(g, weights, layer, g.slice(h, 0, 1, axis=1)), axis=1)
        h = g.op("Add", h, g.slice(self_attention(g, weights, layer, joined), 0, TOKENS, axis=1))
        h = feed_forward(g, weights, layer, h)
    frame = g.linear(
        "visual_projection",
        g.slice(h, 0, 1, axis=1),
        weights.linear("visual_projection"),
        norm=weights.norm("vision_model.post_layernorm"),
    )
    projection = weights["prompts_visual_projection"]
    patches = g.linear(
        "prompts_visual_projection",
        g.slice(h, 1, TOKENS, axis=1),
        Affine(projection, np.zeros_like(projection[0])),
        norm=weights.norm("prompts_visual_layernorm"),
    )
    g.output("features", g.op("Concat", frame, patches, axis=1))
    return g


def temporal_encoder(weights: Checkpoint) -> Graph:
    """`frames` (windows, frames, 512) to a unit `video` vector per window, by self-attention over time.

    `positions` (1, frames, 8) blends the eight trained position vectors, so any number of frames fits.
    """
    g = Graph()
    frames = g.input("frames", np.float32, "windows", "frames", 512)
    positions = g.input("positions", np.float32, 1, "frames", 8)
    layer = "mit.encoder.layers.0"
    h = g.op("Add", frames, g.op("MatMul", positions, weights["mit.position_embedding"][0]))
    h = feed_forward(g, weights, layer, g.op("Add", h, self_attention(g, weights, layer, h)))
    g.output("video", g.unit(g.op("ReduceMean", g.op("Add", h, frames), [1], keepdims=0)))
    return g


def prompt_generator(weights: Checkpoint, grids: Mapping[str, Grid]) -> Graph:
    """Adapt `texts` (1, labels, 512) to a window's mean `patches` (1, 49, 512), giving unit `prompts`."""
    g = Graph(grids)
    texts = g.input("texts", np.float32, 1, "labels", 512)
    patches = g.norm(g.input("patches", np.float32, 1, TOKENS - 1, 512), weights.norm("prompts_generator.layernorm"))
    h = texts
    for index in range(2):
        layer = f"prompts_generator.decoder.{index}"
        q, k, v, out = (f"{layer}.cross_attn.{part}" for part in ("q_proj", "k_proj", "v_proj", "proj"))
        attended = g.op(
            "MultiHeadAttention",
            g.linear(q, h, weights.linear(q), norm=weights.norm(f"{layer}.norm1")),
            g.linear(k, patches, weights.linear(k)),
            g.linear(v, patches, weights.linear(v)),
            num_heads=512 // HEAD,
            domain=FUSED,
        )
        h = g.op("Add", h, g.linear(out, attended, weights.linear(out)))
        h = feed_forward(g, weights, layer, h, names=("norm3", "mlp.0", "mlp.3"))
    g.output("prompts", g.unit(g.op("Add", texts, g.op("Mul", h, weights["prompts_generator.alpha"]))))
    return g


def text_tower(weights: Checkpoint) -> Graph:
    """`tokens` (labels, length) and each label's last position, `ends` (labels, 1), to `texts` (labels, 512)."""
    g = Graph()
    tokens = g.input("tokens", np.int64, "labels", "length")
    ends = g.input("ends", np.int64, "labels", 1)
    length = g.op("Shape", tokens, start=1)
    h = g.op(
        "Add",
        g.op("Gather", weights["text_model.embeddings.token_embedding.weight"], tokens),
        g.op("Slice", weights["text_model.embeddings.position_embedding.weight"], [0], length),
    )
    for index in range(12):
        layer = f"text_model.encoder.layers.{index}"
        h = feed_forward(g, weights, layer, g.op("Add", h, self_attention(g, weights, layer, h, causal=True)))
    last = g.op("GatherND", h, ends, batch_dims=1)
    norm = weights.norm("text_model.final_layer_norm")
    g.output("texts", g.linear("text_projection", last, weights.linear("text_projection"), norm=norm))
    return g


def _embed_patches(g: Graph, weights: Checkpoint, pictures: str) -> str:
    """The patch convolution as a matrix product, with the colour normalisation folded into it."""
    rows = g.op("Reshape", pictures, [-1, SIDE, PATCH, SIDE, PATCH * 3])
    patches = g.op("Reshape", g.op("Transpose", rows, perm=[0, 1, 3, 2, 4]), [-1, TOKENS - 1, PATCH * PATCH * 3])
    kernel = weights["vision_model.embeddings.patch_embedding.weight"].transpose(2, 3, 1, 0)
    weight = (kernel / DEVIATION[:, None]).reshape(PATCH * PATCH * 3, -1)
    mean = np.tile(MEAN, PATCH * PATCH)
    layer = Affine(weight, -mean @ weight)
    if g.grids:
        h = g.byte_linear(patches, layer, Grid(np.full_like(mean, 128), np.ones_like(mean), mean))
    else:
        h = g.op("Add", g.op("MatMul", g.op("Cast", patches, to=1), layer.weight), layer.bias)
    positions = weights["vision_model.embeddings.position_embedding.weight"].copy()
    positions[0] += weights["vision_model.embeddings.class_embedding"]
    return g.op("Add", g.op("Pad", h, [0, 1, 0, 0, 0, 0]), positions)


def _message(g: Graph, weights: Checkpoint, layer: str, frame_token: str) -> str:
    """`m + out_proj(v_proj(ln(m)))`: attention over a single token is its value, so two products become one."""
    m = g.linear(f"{layer}.message_fc", frame_token, weights.linear(f"{layer}.message_fc"))
    value, out = (weights.linear(f"{layer}.message_attn.{part}") for part in ("v_proj", "out_proj"))
    both = Affine(value.weight @ out.weight, value.bias @ out.weight + out.bias)
    return g.op("Add", m, g.linear(f"{layer}.message_attn", m, both, norm=weights.norm(f"{layer}.message_ln")))
