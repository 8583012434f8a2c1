"""What `actiond train` can train, what it asks of an architecture, and what it gets back."""

import importlib
import importlib.util

from actiond.core.errors import InvalidError, UnavailableError
from actiond.models.training.request import Trained, TrainingRequest

PIXEL_ARCHITECTURES = (
    *("c2d", "i3d", "nl-i3d", "gc-i3d", "vtn-resnet34", "cnn-lstm"),
    *("conv-pool", "late-pool", "slow-pool", "local-pool", "time-conv"),
)
ARCHITECTURES = {
    **dict.fromkeys(PIXEL_ARCHITECTURES, "actiond.models.resnet.training.run"),
    "skeleton-gcn": "actiond.models.skeleton.training.run",
}
"""Each architecture's module, which has `train(request: TrainingRequest) -> Trained`."""


def train(request: TrainingRequest) -> Trained:
    if request.architecture not in ARCHITECTURES:
        raise InvalidError(
            f"There is no architecture {request.architecture!r}. Choose one of: {', '.join(ARCHITECTURES)}."
        )
    require_torch("Training")
    trained: Trained = importlib.import_module(ARCHITECTURES[request.architecture]).train(request)
    return trained


def require_torch(purpose: str) -> None:
    if importlib.util.find_spec("torch") is None:
        raise UnavailableError(f"{purpose} needs PyTorch. In actiond's folder, run: pip install '.[train]'")
