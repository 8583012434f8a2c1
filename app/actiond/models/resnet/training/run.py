"""Train a network on an ImageNet ResNet, from labelled clips to a card and its weights."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save

from actiond.core.arrays import Floats
from actiond.core.errors import InvalidError
from actiond.core.labels import BACKGROUND
from actiond.models.base import Recipe
from actiond.models.fetch import fetch
from actiond.models.resnet.build import build
from actiond.models.resnet.imagenet import FILE, LICENCES, SOURCES, read_imagenet
from actiond.models.resnet.presence import FLOORS, measure_examples, measure_floors
from actiond.models.resnet.training.examples import INPUTS, CachedViews
from actiond.models.resnet.training.features import FeatureCache, measure_ranges
from actiond.models.resnet.training.network import Network
from actiond.models.resnet.training.presets import configure
from actiond.models.training.export import check_export, half_weights
from actiond.models.training.request import Trained, TrainingRequest
from actiond.models.training.splits import split_by_group
from actiond.models.training.trainer import Trainer, TrainingSet
from actiond.video.datasets import Clip, read_dataset, training_part

SAMPLE_CLIPS = 128
"""How many training clips the features' scale and the floors of presence are measured on."""
KEPT_EXAMPLES = 500
LEAST_KEPT_PER_LABEL = 10


def train(request: TrainingRequest) -> Trained:
    clips = read_dataset(request.data)
    return TrainingRun(request, training_part(clips), [clip for clip in clips if clip.split == "val"]).train()


class TrainingRun:
    """One network's training. Without validation clips of its own, it holds some out by group."""

    def __init__(self, request: TrainingRequest, training: Sequence[Clip], validation: Sequence[Clip] = ()) -> None:
        self._request = request
        self.design, self._config = configure(request)
        self.labels = _labels_of(training, validation)
        self._clips = [*training, *validation]
        self._training = list(range(len(training)))
        self._validation = list(range(len(training), len(self._clips)))
        if not validation:
            self._training, self._validation = split_by_group(
                [clip.label for clip in training],
                [clip.group or str(clip.path) for clip in training],
                share=request.validation_share,
                seed=request.seed,
            )
        self._source = SOURCES[self.design.backbone]
        self._published = fetch(self._source, folder=request.settings.weights_dir, scratch=request.folder)
        imagenet = read_imagenet(self._published[FILE], self.design)
        self._ranges = measure_ranges(training, self.design, self._config, imagenet)
        weights = imagenet | self._ranges
        self._cache = FeatureCache(request.settings.cache_dir / "features", self.design, self._config, weights)
        torch.manual_seed(request.seed)
        self.network = Network(self.design, weights, len(self.labels), dropout=self._config.dropout)

    def examples(self, clips: Sequence[Clip]) -> tuple[TrainingSet, CachedViews]:
        files = self._cache.fill(clips, workers=max(self._request.settings.workers, 1), say=self._request.say)
        views = CachedViews(files, self._config.run)
        return TrainingSet(torch.tensor([self.labels.index(clip.label) for clip in clips]), views.inputs), views

    def train(self) -> Trained:
        request = self._request
        training = [self._clips[position] for position in self._training]
        request.say(
            f"{len(self.labels)} labels; {len(training)} clips to train on, {len(self._validation)} to validate"
        )
        teacher = torch.tensor(request.teacher(training, self.labels)) if request.teacher else None
        everything, views = self.examples(self._clips)
        examples = replace(everything.subset(self._training), teacher=teacher)
        sample = np.random.default_rng(request.seed).permutation(self._training)[:SAMPLE_CLIPS].tolist()
        random = np.random.default_rng(request.seed)
        self.network.standardise(views.inputs([clip], random) for clip in sample)
        trainer = Trainer(self.network, self._config.schedule(request.seed))
        last = trainer.fit(
            examples,
            everything.subset(self._validation),
            checkpoint=request.folder / "checkpoint.pt",
            resume=request.resume,
            on_epoch=lambda epoch: request.say(str(epoch)),
        )
        probabilities = trainer.predict(everything.subset(sample)).softmax(-1).numpy()
        floors = measure_floors([views.signs(clip) for clip in sample], probabilities)
        trained = self._export({FLOORS: floors, **self._familiar_examples(views)}, last.accuracy)
        self._check(trained, views.inputs(sample[:1], None))
        return trained

    def _familiar_examples(self, views: CachedViews) -> dict[str, Floats]:
        """Some clips of each action, for the served model to compare windows with."""
        actions = [label for label in self.labels if label != BACKGROUND]
        per_label = max(KEPT_EXAMPLES // len(actions), LEAST_KEPT_PER_LABEL)
        shuffled = np.random.default_rng(self._request.seed).permutation(self._training).tolist()
        kept = []
        for label in actions:
            kept += [position for position in shuffled if self._clips[position].label == label][:per_label]
        clips = [self._clips[position] for position in kept]
        labels = np.array([self.labels.index(clip.label) for clip in clips])
        _, groups = np.unique([clip.group or str(clip.path) for clip in clips], return_inverse=True)
        return measure_examples(self.design, [views.signs(position) for position in kept], labels, groups)

    def _export(self, presence: dict[str, Floats], accuracy: float | None) -> Trained:
        weights = half_weights(self.network, leave_out=self.network.untrained())
        return Trained.of(
            save({**weights, **self._ranges, **presence}),
            name=self._request.name,
            family="resnet",
            description=f"{self._request.architecture}, trained on {len(self._training)} clips.",
            licence=f"That of the training clips; the backbone's is {LICENCES[self.design.backbone]}",
            accuracy={} if accuracy is None else {"validation": round(100 * accuracy, 1)},
            source=self._source,
            sampling=self._config.sampling,
            network=self.design.model_dump(mode="json", exclude_none=True),
            labels=self.labels,
        )

    def _check(self, trained: Trained, inputs: tuple[torch.Tensor, ...]) -> None:
        """Build the model as a server will, and compare its scorer with the network."""
        with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
            folder = Path(scratch)
            (folder / "weights").write_bytes(trained.weights)
            build(Recipe(trained.card, self._published, folder / "weights"), folder)
            named = {name: tensor.numpy() for name, tensor in zip(INPUTS, inputs, strict=False)}
            difference = check_export(folder / "window.onnx", named, self.network(*inputs))
        self._request.say(f"The ONNX graph is within {difference:.0e} of PyTorch")


def _labels_of(training: Sequence[Clip], validation: Sequence[Clip]) -> list[str]:
    labels = sorted({clip.label for clip in training})
    if len(labels) < 2:
        raise InvalidError(
            f"Training needs clips of two labels or more, and the training split has {len(labels)}. Add some."
        )
    if unknown := sorted({clip.label for clip in validation} - set(labels)):
        raise InvalidError(f"{', '.join(unknown[:8])}: only in the validation split. Move some clips to training.")
    return labels
