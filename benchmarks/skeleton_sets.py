"""Train on published skeletons with the fixed graph, with every module, and with the searched architecture.

python -m benchmarks.skeleton_sets nw_ucla penn_action
"""

import sys
import time

from actiond.core.settings import Settings
from actiond.models.training.request import TrainingRequest
from actiond.training.architectures import train
from harness.data import DATA

EPOCHS = {"nw_ucla": 50, "penn_action": 15}
ARCHITECTURES = {
    "searched": {"search": True, "options": {"search_epochs": "15"}},
    "fixed": {"options": {"modules": "L"}},
    "all": {"options": {"modules": "all"}},
}


def main():
    for name in sys.argv[1:] or EPOCHS:
        for architecture, choice in ARCHITECTURES.items():
            data, started = DATA / "skeletons" / f"{name}.npz", time.process_time()
            common = {"epochs": EPOCHS[name], "validation_share": 0, "say": lambda line: print(line, file=sys.stderr)}
            card = train(
                TrainingRequest("skeleton-gcn", data, f"{name}-{architecture}", Settings(), **common, **choice)
            ).card
            print(f"{name}, {architecture}: {card.accuracy['test']} % after {time.process_time() - started:.0f} CPU s")
            print(card.network["mixtures"], flush=True)


if __name__ == "__main__":
    main()
