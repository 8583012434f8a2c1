"""From labelled motions to a trained, exported and checked GCN."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save
from torch import Tensor

from actiond.core.arrays import Floats
from actiond.core.errors import InvalidError
from actiond.models.skeleton import classifier
from actiond.models.skeleton.design import GcnDesign
from actiond.models.skeleton.motion import network_inputs
from actiond.models.skeleton.training.augment import augment
from actiond.models.skeleton.training.network import Gcn
from actiond.models.skeleton.training.search import search
from actiond.models.skeleton.training.sets import LabelledMotion
from actiond.models.training.export import check_export, half_weights
from actiond.models.training.request import TrainingRequest
from actiond.models.training.splits import split_by_group
from actiond.models.training.trainer import Schedule, Trainer, TrainingSet

EPOCHS, SEARCH_EPOCHS = 50, 20
LEARNING_RATE = 5e-3
SEARCH_SHARE = 0.2
"""Of the training examples, held out to judge architectures."""


@dataclass(frozen=True)
class Task:
    design: GcnDesign
    labels: Sequence[str]
    training: Sequence[LabelledMotion]
    validation: Sequence[LabelledMotion] = ()
    teacher: Floats | None = None
    """`(training samples, labels)` probabilities to distil."""
    learning_rate: float = LEARNING_RATE

    def schedule(self, epochs: int, seed: int) -> Schedule:
        return Schedule(epochs, learning_rate=self.learning_rate, bfloat16=True, seed=seed)

    def examples(self, samples: Sequence[LabelledMotion]) -> TrainingSet:
        layout, frames = self.design.layout, self.design.frames

        def inputs(positions: Sequence[int], random: np.random.Generator | None) -> tuple[Tensor]:
            motions = [samples[position].motion for position in positions]
            if random:
                joints = augment(motions, layout, frames, random)
            else:
                joints = np.stack([motion.evenly(frames) for motion in motions])
            return (torch.from_numpy(network_inputs(joints, layout)),)

        return TrainingSet(torch.tensor([self.labels.index(sample.label) for sample in samples]), inputs)


def search_architecture(task: Task, request: TrainingRequest, *, epochs: int = SEARCH_EPOCHS) -> Task:
    """The task with the architecture that CEIM finds, which never sees the validation examples."""
    kept, held = hold_out(task.training, share=SEARCH_SHARE, seed=request.seed)
    if not held:
        raise InvalidError("There are too few examples to hold some out for the search. Add more, or drop --search.")
    design = search(
        task.design,
        len(task.labels),
        task.examples(kept),
        task.examples(held),
        task.schedule(epochs, request.seed),
        request,
    )
    for number, mixture in enumerate(design.mixtures, 1):
        request.say(f"Layer {number}: {' + '.join(f'{weight:.2f} {name}' for name, weight in mixture.items())}")
    return replace(task, design=design)


def fit(task: Task, request: TrainingRequest) -> bytes:
    """Train, and give the weights as a safetensors file once their ONNX graph is seen to agree with PyTorch."""
    torch.manual_seed(request.seed)
    network = Gcn(task.design, len(task.labels))
    teacher = None if task.teacher is None else torch.tensor(task.teacher, dtype=torch.float32)
    training = replace(task.examples(task.training), teacher=teacher)
    Trainer(network, task.schedule(request.epochs or EPOCHS, request.seed)).fit(
        training,
        task.examples(task.validation),
        checkpoint=request.folder / "gcn.pt",
        resume=request.resume,
        on_epoch=lambda epoch: request.say(str(epoch)),
    )
    weights = save(half_weights(network))
    (inputs,) = training.inputs(range(min(len(training), 8)), None)
    with tempfile.TemporaryDirectory() as folder:
        check_export(classifier.build(task.design, weights, Path(folder)), {"inputs": inputs.numpy()}, network(inputs))
    return weights


def accuracy(task: Task, weights: bytes, samples: Sequence[LabelledMotion]) -> float:
    """Top-1 in percent, as served."""
    with tempfile.TemporaryDirectory() as folder:
        classifier.build(task.design, weights, Path(folder))
        gcn = classifier.Classifier(task.design, Path(folder))
        right = [task.labels[int(gcn.logits([sample.motion]).argmax())] == sample.label for sample in samples]
    return round(100 * float(np.mean(right)), 1)


def hold_out(
    samples: Sequence[LabelledMotion], *, share: float, seed: int
) -> tuple[list[LabelledMotion], list[LabelledMotion]]:
    kept, held = split_by_group([s.label for s in samples], [s.group for s in samples], share=share, seed=seed)
    return [samples[position] for position in kept], [samples[position] for position in held]
