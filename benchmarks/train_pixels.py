"""Train the shipped networks on everyday-37 and write their weights to `models/`.

    python -m benchmarks.train_pixels nl-i3d gc-i3d vtn-resnet34 cnn-lstm conv-pool

Each is its architecture's defaults on all the training clips, with `everyday` as its teacher.
Afterwards raise the card's version and measure it again.
"""

import sys
import time

from actiond.settings import Settings
from actiond.training.architectures import Request
from actiond.training.pixels import Run
from actiond.weights.cards import SHIPPED
from benchmarks.data import DATA, everyday_clips


def everyday_run(architecture, **request):
    request = Request(architecture, DATA, architecture, Settings(), teachers=("everyday",), **request)
    return Run(request, everyday_clips("train"))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        started = time.process_time()
        trained = everyday_run(name, validation_share=0, resume=True, say=print).train()
        (SHIPPED / f"{name}.safetensors").write_bytes(trained.weights)
        print(f"{name}: {len(trained.weights) / 1e6:.1f} MB, {time.process_time() - started:.0f} s of CPU")
