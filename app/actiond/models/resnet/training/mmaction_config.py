"""Check the settings of an MMAction2 network that its tensors' shapes do not show, such as strides.

MMAction2 records its config in each checkpoint, as Python source. That text is parsed here, and never run.
"""

import ast
from pathlib import Path
from typing import Any

from actiond.core.errors import InvalidError

SERVED: dict[str, Any] = {
    "type": "Recognizer3D",
    "backbone.type": "ResNet3d",
    "backbone.style": "pytorch",
    "backbone.conv1_stride_s": 2,
    "backbone.conv1_stride_t": 2,
    "backbone.pool1_stride_s": 2,
    "backbone.pool1_stride_t": 2,
    "backbone.with_pool1": True,
    "backbone.with_pool2": True,
    "backbone.spatial_strides": (1, 2, 2, 2),
    "backbone.temporal_strides": (1, 1, 1, 1),
    "backbone.dilations": (1, 1, 1, 1),
    "backbone.act_cfg.type": "ReLU",
    "cls_head.type": "I3DHead",
    "cls_head.spatial_type": "avg",
    "data_preprocessor.mean": (123.675, 116.28, 103.53),
    "data_preprocessor.std": (58.395, 57.12, 57.375),
}
"""What the served network computes with."""
OTHER_DEFAULTS: dict[str, Any] = {
    "backbone.conv1_stride_t": 1,
    "backbone.pool1_stride_t": 1,
    "backbone.non_local_cfg.use_scale": True,
}
"""Where a config that leaves a setting out does not get the value in `SERVED`."""


def model_settings(config: object) -> dict[str, Any]:
    """The settings under `model = dict(...)`, by dotted name; none if `config` is not such text."""
    if not isinstance(config, str):
        return {}
    try:
        statements = ast.parse(config).body
    except (SyntaxError, ValueError, RecursionError):
        return {}
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id="model")], value=ast.Call() as call):
                return _flatten(call, prefix="")
    return {}


def check_settings(settings: dict[str, Any], path: Path) -> None:
    """Refuse a network that would load, since its shapes fit, and then compute something else."""
    required = dict(SERVED)
    if pairwise_in(settings) == "embedded-gaussian":
        required["backbone.non_local_cfg.use_scale"] = False
    for name, served in required.items():
        trained = settings.get(name, OTHER_DEFAULTS.get(name, served))
        if trained != served:
            raise InvalidError(
                f"{path} was trained with {name}={trained!r}, and only {served!r} can be served. "
                "Give a checkpoint of the plain, dense or non-local I3D."
            )


def pairwise_in(settings: dict[str, Any]) -> str | None:
    """The non-local blocks' function, as we spell it; None if the settings have no such blocks."""
    if "backbone.non_local" not in settings:
        return None
    return str(settings.get("backbone.non_local_cfg.mode", "embedded_gaussian")).replace("_", "-")


def _flatten(call: ast.Call, *, prefix: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for keyword in call.keywords:
        name = f"{prefix}{keyword.arg}"
        if isinstance(keyword.value, ast.Call):
            settings |= _flatten(keyword.value, prefix=f"{name}.")
        else:
            settings[name] = _literal(keyword.value)
    return settings


def _literal(node: ast.expr) -> Any:
    """A list becomes a tuple, since configs use either. What is not a literal stays as its source."""
    try:
        value = ast.literal_eval(node)
    except (TypeError, ValueError):
        return ast.unparse(node)
    return tuple(value) if isinstance(value, list) else value
