"""The architecture search: one set of weights is trained under changing mixtures of modules, which CEIM steers."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from actiond.core.arrays import Floats, softmax
from actiond.models.skeleton.design import MODULES, GcnDesign, Mixture
from actiond.models.skeleton.training.ceim import Gaussian, Generation
from actiond.models.skeleton.training.network import Gcn
from actiond.models.training.request import TrainingRequest
from actiond.models.training.trainer import Epoch, Schedule, Trainer, TrainingSet

WARM_UP = 0.4
"""The share of the epochs before the first generation; untrained weights cannot tell architectures apart."""
KEEP_ABOVE = 0.1
"""The weight that a module needs to be in the result."""
SCORING_EXAMPLES = 64
"""Held-out examples on which a generation is scored. Each generation draws its own."""


class Supernet(nn.Module):
    """A GCN with every module in every layer. An architecture is `(layers, modules)` logits of their weights.

    The search's state is kept in buffers, so that checkpoints hold it.
    """

    mean: Tensor
    variance: Tensor
    samples: Tensor

    def __init__(self, design: GcnDesign, classes: int, *, one_module: bool, random: np.random.Generator) -> None:
        super().__init__()
        self.gcn = Gcn(design.using(MODULES), classes)
        self.one_module = one_module
        self.candidate: list[Mixture] | None = None
        shape = len(design.widths), len(MODULES)
        self.remember(Generation.first(Gaussian(np.zeros(shape), np.ones(shape)), random))

    @property
    def generation(self) -> Generation:
        mean, variance, samples = (tensor.cpu().numpy() for tensor in (self.mean, self.variance, self.samples))
        return Generation(Gaussian(mean, variance), samples)

    def remember(self, generation: Generation) -> None:
        self.register_buffer("mean", torch.tensor(generation.distribution.mean))
        self.register_buffer("variance", torch.tensor(generation.distribution.variance))
        self.register_buffer("samples", torch.tensor(generation.samples))

    def mixtures(self, architecture: Floats) -> list[Mixture]:
        """Every module at its weight; or, to save memory, one per layer, drawn with that probability."""
        weights = softmax(architecture)
        if self.one_module:
            return [{MODULES[number]: 1.0} for number in torch.multinomial(torch.tensor(weights), 1)]
        return [dict(zip(MODULES, row, strict=True)) for row in weights.tolist()]

    def forward(self, x: Tensor) -> Tensor:
        """Run the candidate architecture or, in training, a new one for each batch."""
        drawn = self.mean + self.variance.sqrt() * torch.randn_like(self.mean)
        logits: Tensor = self.gcn(x, self.mixtures(drawn.cpu().numpy()) if self.training else self.candidate)
        return logits


def search(
    design: GcnDesign,
    classes: int,
    training: TrainingSet,
    held_out: TrainingSet,
    schedule: Schedule,
    request: TrainingRequest,
) -> GcnDesign:
    """`design` with the mixtures that do best on `held_out`."""
    torch.manual_seed(schedule.seed)
    supernet = Supernet(design, classes, one_module=request.one_module, random=np.random.default_rng(schedule.seed))
    trainer = Trainer(supernet, schedule)

    def evolve(epoch: Epoch) -> None:
        request.say(f"Search: {epoch}")
        if epoch.number <= WARM_UP * epoch.of:
            return
        random = np.random.default_rng([schedule.seed, epoch.of, epoch.number])
        scoring_set = _with_cached_inputs(
            held_out.subset(random.permutation(len(held_out))[:SCORING_EXAMPLES].tolist())
        )
        scores = np.array([score(architecture, scoring_set) for architecture in supernet.generation.samples])
        generation = supernet.generation.next(scores, random)
        supernet.remember(generation)
        request.say(f"  held-out loss {-scores.mean():.3f}; {generation.reused} of {len(scores)} architectures reused")

    def score(architecture: Floats, scoring_set: TrainingSet) -> float:
        """Loss separates architectures that get the same few examples right; accuracy would not."""
        supernet.candidate = supernet.mixtures(architecture)
        return -float(functional.cross_entropy(trainer.predict(scoring_set), scoring_set.labels))

    trainer.fit(training, checkpoint=request.folder / "search.pt", resume=request.resume, on_epoch=evolve)
    return design.model_copy(update={"mixtures": tuple(map(strongest, supernet.generation.distribution.mean))})


def strongest(logits: Floats) -> Mixture:
    """The modules whose weight is over `KEEP_ABOVE`, with their weights scaled to sum to 1 again."""
    kept = {name: float(weight) for name, weight in zip(MODULES, softmax(logits), strict=True) if weight > KEEP_ABOVE}
    return {name: round(weight / sum(kept.values()), 3) for name, weight in kept.items()}


def _with_cached_inputs(examples: TrainingSet) -> TrainingSet:
    """The same examples with their inputs computed once, since the whole population reads them."""
    (inputs,) = examples.inputs(range(len(examples)), None)
    return replace(examples, inputs=lambda positions, _: (inputs[list(positions)],))
