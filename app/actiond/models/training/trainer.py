"""The one training loop: any classifier, on any examples, repeatable and resumable."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from actiond.core.errors import InvalidError

WARM_UP = 0.1
"""The share of the steps over which the learning rate rises; it then falls along a cosine."""
MAX_GRADIENT_NORM = 5.0


@dataclass(frozen=True)
class TrainingSet:
    labels: Tensor
    """Each example's class number."""
    inputs: Callable[[Sequence[int], np.random.Generator | None], tuple[Tensor, ...]]
    """The network's arguments for these examples: augmented with the generator, or plain without one."""
    teacher: Tensor | None = None
    """`(examples, classes)` probabilities to distil."""

    def __len__(self) -> int:
        return len(self.labels)

    def subset(self, positions: Sequence[int]) -> "TrainingSet":
        chosen = list(positions)
        return TrainingSet(
            self.labels[chosen],
            lambda batch, random: self.inputs([chosen[position] for position in batch], random),
            None if self.teacher is None else self.teacher[chosen],
        )


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int = 32
    learning_rate: float = 1e-3
    rate_factors: Mapping[str, float] = field(default_factory=dict)
    """Multiplies the learning rate of the parameters whose names contain the key."""
    weight_decay: float = 0.05
    label_smoothing: float = 0.1
    distillation: float = 0.5
    """The teacher's share of the loss, when the examples have one."""
    temperature: float = 2.0
    bfloat16: bool = False
    """Compute in bfloat16 where the hardware has it."""
    seed: int = 0


@dataclass(frozen=True)
class Epoch:
    number: int
    of: int
    loss: float
    accuracy: float | None
    """On the validation examples, from 0 to 1."""
    seconds: float

    def __str__(self) -> str:
        validation = "" if self.accuracy is None else f", validation top-1 {self.accuracy:.1%}"
        return f"Epoch {self.number}/{self.of}: loss {self.loss:.3f}{validation} ({self.seconds:.0f} s)"


class Trainer:
    """Trains a network that gives logits as `(batch, classes)`, or as `(batch, steps, classes)` for a loss per step.

    Call `torch.manual_seed` before making the network; every later draw depends only on the seed and the epoch.
    """

    def __init__(self, network: nn.Module, schedule: Schedule) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network, self._schedule = network.to(self.device), schedule
        self._optimiser = torch.optim.AdamW(_parameter_groups(network, schedule), fused=True)
        self._bfloat16 = schedule.bfloat16 and _has_bfloat16(self.device)

    def fit(
        self,
        training: TrainingSet,
        validation: TrainingSet | None = None,
        *,
        checkpoint: Path | None = None,
        resume: bool = False,
        on_epoch: Callable[[Epoch], None] = lambda _: None,
    ) -> Epoch:
        """Train, leave the network on the CPU in evaluation mode, and give the last epoch.

        The checkpoint is written after `on_epoch`, so what the hook puts in the network's buffers is resumed too.
        """
        run = {**asdict(self._schedule), "labels": training.labels.tolist()}
        epoch = self._restore(checkpoint, run) if checkpoint and resume else None
        for number in range(epoch.number + 1 if epoch else 1, self._schedule.epochs + 1):
            started = time.perf_counter()
            loss = self._train_epoch(training, number)
            accuracy = self.accuracy(validation) if validation else None
            epoch = Epoch(number, self._schedule.epochs, loss, accuracy, time.perf_counter() - started)
            on_epoch(epoch)
            if checkpoint:
                self._save(checkpoint, run, epoch)
        if epoch is None:
            raise InvalidError(f"The number of epochs is {self._schedule.epochs}. Train for at least one.")
        self.device = torch.device("cpu")
        self.network.to(self.device).eval()
        return epoch

    @torch.no_grad()
    def predict(self, examples: TrainingSet) -> Tensor:
        """The network's output for each example, in evaluation mode."""
        self.network.eval()
        batches = torch.split(torch.arange(len(examples)), self._schedule.batch_size)
        return torch.cat([self._forward(examples.inputs(batch.tolist(), None)).cpu() for batch in batches])

    def accuracy(self, examples: TrainingSet) -> float:
        return float((self.predict(examples).argmax(-1) == examples.labels).float().mean())

    def _train_epoch(self, examples: TrainingSet, number: int) -> float:
        random = np.random.default_rng([self._schedule.seed, number])
        torch.manual_seed(int(random.integers(2**63)))
        batches = np.array_split(
            random.permutation(len(examples)), math.ceil(len(examples) / self._schedule.batch_size)
        )
        self.network.train()
        total = 0.0
        for step, batch in enumerate(batches):
            self._set_rate((number - 1 + (step + 0.5) / len(batches)) / self._schedule.epochs)
            logits = self._forward(examples.inputs(batch.tolist(), random))
            teacher = None if examples.teacher is None else examples.teacher[batch].to(self.device)
            loss = classification_loss(logits, examples.labels[batch].to(self.device), teacher, self._schedule)
            self._optimiser.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
            self._optimiser.step()
            total += loss.item() * len(batch)
        if not math.isfinite(total):
            raise InvalidError(f"Training diverged in epoch {number}. Lower the learning rate.")
        return total / len(examples)

    def _forward(self, inputs: tuple[Tensor, ...]) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bfloat16):
            logits: Tensor = self.network(*(tensor.to(self.device) for tensor in inputs))
        return logits.float()

    def _set_rate(self, progress: float) -> None:
        shape = min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * shape

    def _save(self, checkpoint: Path, run: dict[str, Any], epoch: Epoch) -> None:
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        state = {"network": self.network.state_dict(), "optimiser": self._optimiser.state_dict()}
        partial = checkpoint.with_suffix(".partial")
        torch.save({**state, "run": run, "epoch": asdict(epoch)}, partial)
        partial.replace(checkpoint)

    def _restore(self, checkpoint: Path, run: dict[str, Any]) -> Epoch | None:
        if not checkpoint.exists():
            return None
        saved = torch.load(checkpoint, map_location=self.device, weights_only=True)
        changed = [name for name, value in run.items() if saved["run"].get(name) != value]
        if _shapes(saved["network"]) != _shapes(self.network.state_dict()):
            changed.append("network")
        if changed:
            raise InvalidError(
                f"The checkpoint is from a run with other settings ({', '.join(changed)}). "
                "Repeat that run's command, or leave out --resume to start again."
            )
        self.network.load_state_dict(saved["network"])
        self._optimiser.load_state_dict(saved["optimiser"])
        return Epoch(**saved["epoch"])


def classification_loss(logits: Tensor, labels: Tensor, teacher: Tensor | None, schedule: Schedule) -> Tensor:
    """Cross-entropy, blended with Hinton's distillation loss if there is a teacher."""
    steps = logits[0].numel() // logits.shape[-1]
    logits = logits.flatten(0, -2)
    loss = functional.cross_entropy(logits, labels.repeat_interleave(steps), label_smoothing=schedule.label_smoothing)
    if teacher is None:
        return loss
    softened = (teacher.clamp_min(1e-12).log() / schedule.temperature).softmax(-1).repeat_interleave(steps, dim=0)
    student = (logits / schedule.temperature).log_softmax(-1)
    distilled = schedule.temperature**2 * functional.kl_div(student, softened, reduction="batchmean")
    return torch.lerp(loss, distilled, schedule.distillation)


def _parameter_groups(network: nn.Module, schedule: Schedule) -> Iterator[dict[str, Any]]:
    """Group the trained parameters by learning rate and decay. Biases and norms' scales do not decay."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            factor = math.prod(factor for part, factor in schedule.rate_factors.items() if part in name)
            decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((schedule.learning_rate * factor, decay), []).append(parameter)
    return ({"params": group, "peak": peak, "weight_decay": decay} for (peak, decay), group in groups.items())


def _shapes(state: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in state.items()}


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is many times slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
