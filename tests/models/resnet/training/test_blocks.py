"""Each block against its paper's equation, written out one pair of positions at a time."""

from itertools import product

import numpy as np
import pytest

from actiond.models.onnx.graph import Graph
from actiond.models.onnx.sessions import open_session
from actiond.models.resnet.design import SCOPES, ResNetDesign
from actiond.models.resnet.graphs.blocks import context_block
from tests.conftest import need_module

torch = need_module("torch")

from actiond.models.resnet.training.blocks import make_block  # noqa: E402

CHANNELS, FRAMES, HEIGHT, WIDTH = 8, 2, 4, 5
PAIRWISE = "gaussian", "embedded-gaussian", "dot-product", "concatenation"
SETTINGS = [
    *(("non-local", *rest) for rest in product(SCOPES, PAIRWISE, (False, True))),
    *((block, scope, "gaussian", False) for block, scope in product(("simplified", "gc"), SCOPES)),
]


@pytest.fixture(params=SETTINGS, ids=lambda settings: "-".join(map(str, settings)))
def design(request):
    return ResNetDesign(
        **dict(zip(("block", "scope", "pairwise", "subsample"), request.param, strict=True)), blocks_after=["res5c"]
    )


@pytest.fixture
def x():
    torch.manual_seed(0)
    return torch.randn(2, CHANNELS, FRAMES, HEIGHT, WIDTH)


@pytest.fixture
def block(design, x):
    block = make_block(CHANNELS, design).requires_grad_(False)
    for parameter in block.parameters():
        parameter.normal_(0, 0.4)
    return block


def seen_from(t, h, w, design):
    """The sets of positions j that position i attends to: single ones, or the 2x2 cells of a subsampled map."""
    frames = [t] if design.scope == "space" else range(FRAMES)
    if design.scope == "time":
        return [[(u, h, w)] for u in frames]
    side = 2 if design.subsample else 1
    corners = product(frames, range(0, HEIGHT - side + 1, side), range(0, WIDTH - side + 1, side))
    return [[(u, y + dy, x + dx) for dy, dx in product(range(side), repeat=2)] for u, y, x in corners]


def non_local(block, design, x_i, cells):
    f, g = [], []
    for cell in cells:
        theta, phi = block.theta(x_i), block.phi(cell).amax(0)
        if design.pairwise == "concatenation":
            f.append((block.w_f.weight[0] @ torch.cat([theta, phi])).relu())
        else:
            f.append(theta @ phi if design.pairwise == "dot-product" else (theta @ phi).exp())
        g.append(block.g(cell).amax(0))
    normaliser = sum(f) if "gaussian" in design.pairwise else len(cells)
    return x_i + block.w_z(sum(f_j * g_j for f_j, g_j in zip(f, g, strict=True)) / normaliser)


def shared_context(block, design, x_i, cells):
    total = sum(block.w_k(x_m).exp() for (x_m,) in cells)
    context = sum(block.w_k(x_j).exp() / total * x_j for (x_j,) in cells)
    if design.block == "simplified":
        return x_i + block.w_v(context)
    narrow = block.w_v1(context)
    normed = (narrow - narrow.mean()) / (narrow.var(correction=0) + 1e-5).sqrt() * block.norm.weight + block.norm.bias
    return x_i + block.w_v2(normed.relu())


def test_block_follows_its_equation(design, block, x):
    equation = non_local if design.block == "non-local" else shared_context
    clip, z = x[1].movedim(0, -1), block(x)[1].movedim(0, -1)
    for i in product(range(FRAMES), range(HEIGHT), range(WIDTH)):
        cells = [torch.stack([clip[j] for j in cell]) for cell in seen_from(*i, design)]
        torch.testing.assert_close(z[i], equation(block, design, clip[i], cells), atol=1e-4, rtol=1e-4)


def test_block_starts_as_the_identity(design, x):
    assert make_block(CHANNELS, design)(x).equal(x)


def test_served_block_equals_the_trained_one(design, block, x):
    graph, weights = Graph(), {f"block.{name}": tensor.numpy() for name, tensor in block.state_dict().items()}
    maps = graph.input("x", np.float32, 1, CHANNELS, "frames", "height", "width")
    graph.output("z", context_block(graph, maps, design, weights, "block"))
    served = open_session(graph.serialise()).run(None, {"x": x[:1].numpy()})[0]
    np.testing.assert_allclose(served, block(x[:1]), atol=1e-4)
