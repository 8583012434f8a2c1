import numpy as np
import pytest

from actiond.models.onnx.sessions import open_session
from actiond.models.resnet.design import ResNetDesign
from actiond.models.resnet.frames import FrameEncoder, scorer_inputs
from actiond.models.resnet.graphs.encoder import frame_encoder, maps_scale, range_finder
from actiond.models.resnet.graphs.scorer import window_scorer
from actiond.models.resnet.imagenet import DEVIATION, MEAN, read_imagenet
from actiond.video.frames import Frame
from tests.conftest import need_module

torch = need_module("torch")

from safetensors.torch import load_file  # noqa: E402

from actiond.models.resnet.training.heads import HEADS  # noqa: E402
from actiond.models.resnet.training.network import Network  # noqa: E402

functional = torch.nn.functional


@pytest.fixture(autouse=True)
def without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def pictures():
    """Smooth random colours, `(frames, height, width, rgb)`."""
    coarse = torch.rand(16, 3, 6, 6, generator=torch.Generator().manual_seed(0))
    return (255 * functional.interpolate(coarse, 64, mode="bilinear")).byte().movedim(1, -1).contiguous()


def parent_features(path, pictures):
    """The 2D ResNet straight from its published tensors, batch norms and all."""
    tensors = load_file(path)

    def layer(x, conv, norm, stride):
        kernel = tensors[f"{conv}.weight"]
        x = functional.conv2d(
            x, kernel, stride=stride if kernel.shape[-1] > 1 or "down" in conv else 1, padding=kernel.shape[-1] // 2
        )
        return functional.batch_norm(
            x, *(tensors[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        )

    x = ((pictures - torch.tensor(MEAN)) / torch.tensor(DEVIATION)).movedim(-1, 1)
    x = functional.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for unit in sorted({name[:8] for name in tensors if name.startswith("layer")}):
        stride, depth = 2 if unit.endswith("0") and unit != "layer1.0" else 1, 2 + (f"{unit}.conv3.weight" in tensors)
        y = x
        for number in range(1, depth + 1):
            y = layer(y.relu(), f"{unit}.conv{number}", f"{unit}.bn{number}", stride if number == depth - 1 else 1)
        if f"{unit}.downsample.0.weight" in tensors:
            x = layer(x, f"{unit}.downsample.0", f"{unit}.downsample.1", stride)
        x = (x + y).relu()
    return x


def calibrated(design, path, pictures):
    weights = read_imagenet(path, design)
    if not design.frozen_units:
        return weights
    finder = open_session(range_finder(design, weights).serialise())
    shown = FrameEncoder(design.pictures, None).pictures([Frame(0, picture) for picture in pictures.numpy()])
    return weights | dict(
        zip((o.name for o in finder.get_outputs()), finder.run(None, {"pictures": shown}), strict=True)
    )


@pytest.mark.parametrize(
    ("backbone", "inflation", "tune"),
    [
        ("resnet50", "none", "all"),
        ("resnet50", "3x1x1", "all"),
        ("resnet50", "3x3x3", "all"),
        ("resnet50", "3x1x1", "time"),
        ("resnet18", "3x3x3", "all"),
    ],
)
def test_inflated_network_gives_its_parents_features_on_a_still_clip(published, pictures, backbone, inflation, tune):
    design = ResNetDesign(backbone=backbone, frozen="none", inflation=inflation, tune=tune)
    reach = sum(conv.kernel[0] // 2 for conv in design.trained_convs)
    assert (reach > 0) == (inflation != "none")
    network = Network(design, read_imagenet(published(backbone), design), labels=2)
    middle = network.trunk(pictures[:1].expand(1, 2 * reach + 1, -1, -1, -1))[:, :, reach]
    torch.testing.assert_close(middle, parent_features(published(backbone), pictures[:1]), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("backbone", ["resnet34", "resnet50"])
def test_int8_encoder_is_close_to_its_parent_and_ignores_its_batch(published, pictures, backbone):
    design = ResNetDesign(backbone=backbone)
    weights = calibrated(design, published(backbone), pictures[:4])
    encoder = open_session(frame_encoder(design, weights).serialise())
    maps = encoder.run(None, {"pictures": pictures[:4].numpy()})[0]
    assert np.array_equal(maps[:1], encoder.run(None, {"pictures": pictures[:1].numpy()})[0])
    zero, step = maps_scale(design, weights)
    ours, parents = (
        torch.tensor((maps - zero) * step).movedim(-1, 1),
        parent_features(published(backbone), pictures[:4]),
    )
    assert torch.cosine_similarity(ours.flatten(), parents.flatten(), dim=0) > 0.95


@pytest.mark.parametrize(
    "settings",
    [
        *({"head": head, "motion": True} for head in HEADS),
        {"pictures": "stacked", "frozen": "res5a", "inflation": "3x3x3", "tune": "time"},
        {"pictures": "flow", "frozen": "res4b", "block": "gc", "blocks_after": ["res4b", "res5b"], "motion": True},
        {"pictures": "difference", "frozen": "none", "inflation": "3x3x3", "shrink_time": True},
        {"frozen": "none", "inflation": "3x3x3", "tune": "time", "shrink_time": True},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_served_scorer_equals_the_network_for_any_number_of_frames(published, pictures, settings):
    design = ResNetDesign(backbone="resnet18", width=16, layers=2, **settings)
    weights = calibrated(design, published("resnet18"), pictures[:2])
    network = Network(design, weights, labels=3).eval()
    for name, tensor in network.state_dict().items():
        tensor += torch.randn_like(tensor) * (1e-4 if name.startswith("convs") and "taps" not in name else 0.05)
    session = open_session(frame_encoder(design, weights).serialise()) if design.frozen_units else None
    features = FrameEncoder(design.pictures, session)([Frame(0, picture) for picture in pictures.numpy()])
    trained = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    scorer = open_session(window_scorer(design, weights | trained).serialise())
    for frames in (1, 2, 5, 16):
        inputs = {name: array[None] for name, array in scorer_inputs(features[:frames]).items()}
        expected = network(*map(torch.tensor, inputs.values()))
        np.testing.assert_allclose(scorer.run(None, inputs)[0], expected, atol=1e-3, rtol=1e-3)


def test_lstm_answers_at_every_step_in_training():
    lstm = HEADS["lstm"](6, 3, ResNetDesign(width=8, layers=5))
    lstm.classifier.weight.normal_()
    frames = torch.randn(2, 4, 6)
    steps = lstm.train()(frames)
    assert steps.shape == (2, 4, 3)
    torch.testing.assert_close(lstm.eval()(frames), torch.tensor([0.1, 0.2, 0.3, 0.4]) @ steps)


@pytest.mark.parametrize("head", HEADS)
def test_only_the_orderless_heads_ignore_order(head):
    module = HEADS[head](6, 3, ResNetDesign(width=16, layers=1)).eval()
    for parameter in module.parameters():
        parameter.normal_(0, 0.5)
    frames = torch.randn(1, 8, 6)
    same = torch.allclose(module(frames), module(frames[:, [5, 0, 7, 2, 1, 6, 3, 4]]), atol=1e-5)
    assert same == (head in ("average", "conv-pool", "late-pool"))
