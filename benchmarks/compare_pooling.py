"""The five pooling designs of Beyond Short Snippets, on the same frozen ResNet-34 features of everyday-37.

    python -m benchmarks.compare_pooling

Each seed holds out another fifth of the training clips, by group; the test clips are not used.
"""

import numpy as np

from benchmarks.train_pixels import everyday_run

DESIGNS = "conv-pool", "late-pool", "slow-pool", "local-pool", "time-conv"
SEEDS = 0, 1, 2

if __name__ == "__main__":
    for design in DESIGNS:
        scores = [everyday_run(design, seed=seed).train().card.accuracy["validation"] for seed in SEEDS]
        print(f"{design}: mean {np.mean(scores):.1f} of {scores}", flush=True)
