"""The published ImageNet ResNets: where they are, and their weights under our names."""

from collections.abc import Mapping
from pathlib import Path
from string import ascii_lowercase

import numpy as np
from safetensors.numpy import load_file

from actiond.core.arrays import Floats
from actiond.models.cards import Source
from actiond.models.resnet.design import STEM, Backbone, Conv, ResNetDesign

Weights = Mapping[str, Floats]

FILE = "model.safetensors"
SOURCES: dict[Backbone, Source] = {
    "resnet18": Source(
        repo="timm/resnet18.a1_in1k",
        revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
        files={FILE: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"},
    ),
    "resnet34": Source(
        repo="timm/resnet34.a1_in1k",
        revision="0e8757122c4c09b15fb9300c0fd09b3fe89e28bf",
        files={FILE: "829a220f9529d2b1ffdc8719d3273463001e0daf411eaf1916865d9db62c0ed2"},
    ),
    # The a1 recipe's ResNet-50 has outlying channels that int8 cannot hold; torchvision's has none.
    "resnet50": Source(
        repo="timm/resnet50.tv_in1k",
        revision="78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
        files={FILE: "5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888"},
    ),
}
LICENCES = {"resnet18": "Apache-2.0 (timm)", "resnet34": "Apache-2.0 (timm)", "resnet50": "BSD-3-Clause (torchvision)"}

MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32)
NO_CHANGE = 128
"""The byte that stands for zero in a picture of differences or of flow."""


def picture_scale(design: ResNetDesign) -> tuple[Floats, Floats]:
    """Each channel's `zero` and `step`, such that the stem expects `(picture - zero) * step`."""
    change = np.full(3, NO_CHANGE, np.float32)
    zeros = {"rgb": [MEAN], "stacked": [MEAN, change]}.get(design.pictures, [change])
    return np.concatenate(zeros), np.tile(1 / DEVIATION, len(zeros))


def read_imagenet(path: Path, design: ResNetDesign) -> dict[str, Floats]:
    """Every convolution's `convs.NAME.weight`, as `(outputs, inputs, 1, height, width)`, and its bias."""
    published = load_file(path)
    weights: dict[str, Floats] = {}
    for conv in (design.stem, *(conv for unit in design.units for conv in unit.all_convs)):
        kernel, norm = _timm_names(conv)
        weight, bias = fold_norm(published[f"{kernel}.weight"][:, :, None], published, norm)
        weight = np.tile(weight, (1, conv.inputs // weight.shape[1], 1, 1, 1))  # a stacked stem sees both alike
        weights |= {f"convs.{conv.name}.weight": weight, f"convs.{conv.name}.bias": bias}
    return weights


def fold_norm(kernel: Floats, tensors: Weights, norm: str, bias: Floats | float = 0) -> tuple[Floats, Floats]:
    """The kernel and bias that do the work of a convolution and the batch norm after it."""
    gain = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
    shift = tensors[f"{norm}.bias"] + gain * (bias - tensors[f"{norm}.running_mean"])
    return kernel * gain[:, None, None, None, None], shift


def published_name(unit: str) -> str:
    """`res3b` is `layer2.1` in timm, torchvision and MMAction2."""
    return f"layer{int(unit[3]) - 1}.{ascii_lowercase.index(unit[4])}"


def _timm_names(conv: Conv) -> tuple[str, str]:
    if conv.name == STEM:
        return "conv1", "bn1"
    unit, part = published_name(conv.name), conv.name.split("_")[1]
    if part == "shortcut":
        return f"{unit}.downsample.0", f"{unit}.downsample.1"
    return f"{unit}.conv{part}", f"{unit}.bn{part}"
