"""Turn one of MMAction2's ResNet-50 I3D checkpoints, with or without non-local blocks, into a served model."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save

from actiond.core.arrays import Floats
from actiond.core.errors import InvalidError
from actiond.models.cards import Pace, Sampling, shipped_cards
from actiond.models.resnet.design import STEM, Conv, Pairwise, ResNetDesign, Unit
from actiond.models.resnet.imagenet import Weights, fold_norm, published_name
from actiond.models.resnet.presence import FLOORS, TYPICAL_FLOORS
from actiond.models.resnet.training.mmaction_config import check_settings, model_settings, pairwise_in
from actiond.models.training.request import Trained

PACE = Pace(fps=15, frames=32)
"""They were trained on every second frame of 30 a second."""
PLAIN = ResNetDesign(frozen="none", shrink_time=True)
USUAL_INFLATION = (STEM, "res2a", "res2b", "res2c", "res3a", "res3c", "res4a", "res4c", "res4e", "res5b")
"""Of the published I3Ds whose strides are those of `PLAIN`. The "heavy" one inflates every unit."""


@dataclass(frozen=True)
class Checkpoint:
    tensors: dict[str, Floats]
    settings: dict[str, Any]
    """The model's, from the config that it was trained with; empty if the file does not record one."""


def import_checkpoint(path: Path, name: str, *, pairwise: Pairwise | None, labels: Sequence[str] | None) -> Trained:
    checkpoint = read_checkpoint(path)
    if checkpoint.settings:
        check_settings(checkpoint.settings, path)
    try:
        design = _design_of(checkpoint.tensors, pairwise_in(checkpoint.settings) or pairwise, path)
        weights = _converted(checkpoint.tensors, design)
        _check_all_used(checkpoint.tensors, design)
    except (KeyError, ValueError, IndexError) as error:
        raise InvalidError(
            f"{path} is not an MMAction2 ResNet-50 I3D checkpoint: it does not fit at {error}. "
            "Give one that was trained from a config in configs/recognition/i3d."
        ) from None
    if not checkpoint.settings and design.inflated != USUAL_INFLATION:
        raise InvalidError(
            f"{path} inflates other units than the plain I3D does, and records no config, so its strides are unknown. "
            "Give a checkpoint of the plain, dense or non-local I3D; the heavy one cannot be served."
        )
    labels = labels or sorted(shipped_cards()["vtn"].labels)  # Kinetics-400, which MMAction2 numbers in this order
    outputs = len(weights["head.classifier.bias"])
    if len(labels) != outputs:
        raise InvalidError(
            f"{path} has {outputs} outputs, not {len(labels)}. Name them, one a line, with --labels FILE."
        )
    return Trained.of(
        save({key: np.ascontiguousarray(tensor, np.float32) for key, tensor in weights.items()}),
        name=name,
        family="resnet",
        description=f"ResNet-50 I3D with {len(design.units_with_blocks)} non-local blocks, imported from {path.name}.",
        licence="That of the imported checkpoint",
        sampling=Sampling(frames=PACE.frames, window_s=PACE.span_s, live=PACE, timeline=PACE),
        network=design.model_dump(mode="json", exclude_none=True),
        labels=labels,
    )


class _Placeholder(dict[Any, Any]):
    """Stands in for any class or function that a checkpoint names, such as the training log beside its weights."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__()

    def __setstate__(self, state: Any) -> None:
        pass


def read_checkpoint(path: Path) -> Checkpoint:
    """None of the code that the file's pickle refers to is imported or run."""
    if not path.is_file():
        raise InvalidError(f"There is no file {path}. Download the checkpoint, and give the path of the .pth file.")
    try:
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
        with torch.serialization.safe_globals([(_Placeholder, name) for name in foreign]):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        state = checkpoint.get("state_dict", checkpoint)
        tensors = {key.removeprefix("module."): tensor.float().numpy() for key, tensor in state.items()}
        meta = checkpoint.get("meta", {})
        config = meta.get("cfg") or meta.get("config")  # the second is MMAction2 0.x's name
        return Checkpoint(tensors, model_settings(config))
    except Exception as error:  # the unpickler's failures have no common class
        raise InvalidError(
            f"{path} cannot be read as plain weights ({type(error).__name__}), and pickled code is never run. "
            "Download it again; or, if you trust it, load it yourself and save only its state_dict."
        ) from None


def _design_of(tensors: Weights, pairwise: str | None, path: Path) -> ResNetDesign:
    frames = {
        conv.name: tensors[f"{_module_of(conv)}.conv.weight"].shape[2]
        for conv in (PLAIN.stem, *(unit.convs[0] for unit in PLAIN.units))
    }
    inflated = tuple(name.split("_")[0] for name, count in frames.items() if count > 1)
    settings: dict[str, Any] = {**PLAIN.model_dump(), "inflation": "3x1x1", "inflated": inflated}
    if blocks := [unit for unit in PLAIN.units if f"{_block_of(unit)}.conv_out.conv.weight" in tensors]:
        first = _block_of(blocks[0])
        settings |= {
            "block": "non-local",
            "blocks_after": tuple(unit.name for unit in blocks),
            "subsample": f"{first}.g.0.conv.weight" in tensors,
            "pairwise": _pairwise(path, pairwise) if f"{first}.theta.conv.weight" in tensors else "gaussian",
        }
    return ResNetDesign(**settings)


def _pairwise(path: Path, given: str | None) -> Pairwise:
    """The two have the same tensors, so only the config, the user or the file's name can tell them apart."""
    choices: tuple[Pairwise, ...] = "dot-product", "embedded-gaussian"
    for choice in choices:
        if choice == given or (not given and choice in path.name.replace("_", "-")):
            return choice
    raise InvalidError(f"The blocks in {path.name} are {' or '.join(choices)}. Say which, with --pairwise.")


def _converted(tensors: Weights, design: ResNetDesign) -> dict[str, Floats]:
    layers = {"head.classifier": (tensors["cls_head.fc_cls.weight"], tensors["cls_head.fc_cls.bias"])}
    for conv in design.trained_convs:
        module = _module_of(conv)
        if tensors[f"{module}.conv.weight"].shape != (conv.outputs, conv.inputs, *conv.kernel):
            raise KeyError(module)
        layers[f"convs.{conv.name}"] = _layer(tensors, module)
    for unit in design.units_with_blocks:
        pooled = ".0" if design.subsample else ""
        parts = {"g": f"g{pooled}", "w_z": "conv_out"}
        parts |= {} if design.pairwise == "gaussian" else {"theta": "theta", "phi": f"phi{pooled}"}
        for ours, theirs in parts.items():
            kernel, bias = _layer(tensors, f"{_block_of(unit)}.{theirs}")
            layers[f"blocks.{unit.name}.{ours}"] = kernel[:, :, 0, 0, 0], bias
    features = design.units[-1].outputs
    weights = {"centre": np.zeros(features), "gain": np.ones(features), FLOORS: TYPICAL_FLOORS}
    for name, (kernel, bias) in layers.items():
        weights |= {f"{name}.weight": kernel, f"{name}.bias": bias}
    return weights


def _check_all_used(tensors: Weights, design: ResNetDesign) -> None:
    """A deeper ResNet holds every tensor of a ResNet-50, and more."""
    modules = [_module_of(conv) for conv in design.trained_convs]
    modules += [_block_of(unit) for unit in design.units_with_blocks]
    prefixes = tuple(f"{module}." for module in [*modules, "cls_head.fc_cls"])
    for name in tensors:
        if not name.startswith(prefixes):
            raise KeyError(name)


def _layer(tensors: Weights, module: str) -> tuple[Floats, Floats]:
    """The kernel and bias of one of MMCV's `ConvModule`s, with its batch norm folded in if it has one."""
    kernel = tensors[f"{module}.conv.weight"]
    bias = tensors.get(f"{module}.conv.bias", np.zeros(len(kernel), np.float32))
    return fold_norm(kernel, tensors, f"{module}.bn", bias) if f"{module}.bn.weight" in tensors else (kernel, bias)


def _module_of(conv: Conv) -> str:
    if conv.name == STEM:
        return "backbone.conv1"
    part = conv.name.split("_")[1]
    return f"backbone.{published_name(conv.name)}." + ("downsample" if part == "shortcut" else f"conv{part}")


def _block_of(unit: Unit) -> str:
    return f"backbone.{published_name(unit.name)}.non_local_block"
