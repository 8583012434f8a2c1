"""Train the shipped networks on everyday-37 and write their weights to `models/`.

    python -m benchmarks.train_pixels nl-i3d gc-i3d vtn-resnet34 cnn-lstm conv-pool

Each is its architecture's defaults on all the training clips, with `everyday` as its teacher.
Afterwards raise the card's version and measure it again.
"""

import sys
import time
from functools import partial

from actiond.core.settings import Settings
from actiond.models.cards import SHIPPED
from actiond.models.resnet.training.run import TrainingRun
from actiond.models.training.request import TrainingRequest
from actiond.training.teachers import teacher_probabilities
from harness.data import DATA, everyday_clips


def everyday_run(architecture, **request):
    teacher = partial(teacher_probabilities, Settings(), ["everyday"], print)
    request = TrainingRequest(architecture, DATA, architecture, Settings(), teacher=teacher, **request)
    return TrainingRun(request, everyday_clips("train"))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        started = time.process_time()
        trained = everyday_run(name, validation_share=0, resume=True, say=print).train()
        (SHIPPED / f"{name}.safetensors").write_bytes(trained.weights)
        print(f"{name}: {len(trained.weights) / 1e6:.1f} MB, {time.process_time() - started:.0f} s of CPU")
