"""Take a network's weights out of PyTorch, and check that the graph built from them computes the same."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from actiond.core.arrays import Floats
from actiond.core.errors import ActiondError
from actiond.models.onnx.sessions import open_session

TOLERANCE = 1e-3


@torch.no_grad()
def half_weights(network: nn.Module, *, leave_out: frozenset[str] = frozenset()) -> dict[str, Floats]:
    """The network's tensors in float16. The network is rounded too, so that it stays equal to what is saved."""
    state = {name: tensor for name, tensor in network.state_dict().items() if tensor.is_floating_point()}
    halves = {name: _narrowed(tensor) for name, tensor in state.items() if name not in leave_out}
    for name, half in halves.items():
        state[name].copy_(half)
    return {name: half.contiguous().cpu().numpy() for name, half in halves.items()}


def check_export(graph: Path, inputs: Mapping[str, np.ndarray], expected: Tensor) -> float:
    """Run `graph`, and give the largest difference between its first output and PyTorch's `expected`.

    The difference is relative to the largest expected value, if that is over 1.
    """
    actual = open_session(graph).run(None, dict(inputs))[0]
    wanted = expected.detach().cpu().numpy()
    if actual.shape != wanted.shape:
        raise ActiondError(f"The ONNX graph gives shape {actual.shape} and PyTorch {wanted.shape}. Report this bug.")
    difference = float(np.abs(actual - wanted).max() / max(np.abs(wanted).max(), 1))
    if not difference <= TOLERANCE:
        raise ActiondError(f"The ONNX graph differs from PyTorch by {difference:.2g}. Report this bug.")
    return difference


def _narrowed(tensor: Tensor) -> Tensor:
    """A tensor too large for float16, as a variance can be, stays as it is."""
    return tensor.half() if tensor.half().isfinite().all() else tensor
