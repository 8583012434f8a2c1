"""Train `nl-i3d`'s network without any block, as the model `plain-i3d`, to compare with it and with `gc-i3d`.

python -m benchmarks.train_plain_i3d
"""

import asyncio
from dataclasses import replace

from actiond.cli.train import register
from actiond.core.settings import Settings
from benchmarks.train_pixels import everyday_run
from harness.data import EVERYDAY_ALIASES

if __name__ == "__main__":
    trained = everyday_run("i3d", validation_share=0, resume=True, say=print).train()
    card = trained.card.model_copy(update={"name": "plain-i3d", "aliases": EVERYDAY_ALIASES})
    asyncio.run(register(replace(trained, card=card), Settings()))
