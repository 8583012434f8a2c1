import numpy as np
import pytest
from safetensors.numpy import save

from actiond.models.skeleton import classifier
from actiond.models.skeleton.design import MODULES, GcnDesign
from actiond.models.skeleton.layouts import BODY_13, KINECT_20
from actiond.models.skeleton.motion import input_channels
from tests.conftest import need_module

torch = need_module("torch")

from actiond.models.skeleton.training.network import Gcn  # noqa: E402
from actiond.models.skeleton.training.search import Supernet, strongest  # noqa: E402
from actiond.models.training.export import check_export, half_weights  # noqa: E402


def design_and_inputs(layout, modules, frames=16):
    torch.manual_seed(0)
    design = GcnDesign(layout=layout, widths=(8, 16, 16), mixtures=(), frames=frames).using(modules)
    return design, torch.randn(4, input_channels(layout), len(layout.joints), frames)


@pytest.mark.parametrize(
    ("layout", "modules", "frames"), [*((BODY_13, [module], 16) for module in MODULES), (KINECT_20, MODULES, 7)]
)
def test_onnx_agrees_with_pytorch(layout, modules, frames, tmp_path):
    design, inputs = design_and_inputs(layout, modules, frames)
    network = Gcn(design, classes=5)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    network(inputs)  # moves the running statistics off their defaults
    graph = classifier.build(design, save(half_weights(network.eval())), tmp_path)
    assert check_export(graph, {"inputs": inputs.numpy()}, network(inputs)) < 1e-4


def test_no_two_modules_give_the_same_answer():
    design, inputs = design_and_inputs(BODY_13, MODULES)
    network = Gcn(design, classes=5).eval()
    answers = torch.stack([network(inputs, [{module: 1.0}] * 3).flatten() for module in MODULES])
    assert torch.pdist(answers).min() > 1e-5


def test_one_module_at_a_time_keeps_less_for_the_backward_pass():
    design, inputs = design_and_inputs(BODY_13, MODULES)

    def values_kept(one_module):
        sizes, supernet = [], Supernet(design, 5, one_module=one_module, random=np.random.default_rng(0))
        with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.numel()) or x, lambda x: x):
            supernet(inputs)
        return sum(sizes)

    assert values_kept(one_module=True) < 0.7 * values_kept(one_module=False)


def test_the_result_keeps_the_modules_that_weigh_over_a_tenth():
    weights = [0.02, 0.6, 0.02, 0.02, 0.09, 0.02, 0.2, 0.03]
    assert strongest(np.log(weights)) == {"L2": 0.75, "T": 0.25}
