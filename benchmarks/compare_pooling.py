"""The five pooling designs of Beyond Short Snippets, on the same frozen ResNet-34 features of everyday-37.

    python -m benchmarks.compare_pooling

Each seed holds out another fifth of the training clips, by group; the test clips are not used.
"""

import numpy as np
import torch

from actiond.core.settings import Settings
from actiond.models.resnet.training.heads import HEADS
from actiond.models.resnet.training.presets import configure
from actiond.models.training.request import TrainingRequest
from actiond.models.training.splits import split_by_group
from actiond.models.training.trainer import Trainer, TrainingSet
from benchmarks.train_pixels import everyday_run
from harness.data import DATA, everyday_clips

DESIGNS = "conv-pool", "late-pool", "slow-pool", "local-pool", "time-conv"
SEEDS = 0, 1, 2


@torch.no_grad()
def frame_vectors(clips):
    """The labels, and `(clips, frames, features)` as every head is given them."""
    run = everyday_run(DESIGNS[0])
    examples, _ = run.examples(clips)
    inputs = [examples.inputs([clip], None) for clip in range(len(clips))]
    run.network.standardise(inputs[::10])
    vectors = torch.cat([run.network.embed(*each) for each in inputs])
    return examples.labels, (vectors - run.network.centre) * run.network.gain


def main():
    clips = everyday_clips("train")
    labels, vectors = frame_vectors(clips)
    for seed in SEEDS:
        parts = split_by_group(labels.tolist(), [clip.group for clip in clips], share=0.2, seed=seed)
        for name in DESIGNS:
            design, config = configure(TrainingRequest(name, DATA, name, Settings()))

            def inputs(batch, random, dropout=config.dropout):
                mask = torch.nn.functional.dropout(torch.ones_like(vectors[batch, :1]), dropout, random is not None)
                return (vectors[batch] * mask,)

            torch.manual_seed(seed)
            training, validation = (TrainingSet(labels, inputs).subset(part) for part in parts)
            trainer = Trainer(HEADS[name](vectors.shape[-1], len(np.unique(labels)), design), config.schedule(seed))
            trainer.fit(training)
            print(f"seed {seed}, {name}: {trainer.accuracy(validation):.1%} of {len(validation)}", flush=True)


if __name__ == "__main__":
    main()
