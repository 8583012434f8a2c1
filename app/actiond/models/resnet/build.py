"""Write the files that a ResNet model is served from."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from actiond.models.base import Recipe
from actiond.models.resnet.design import ResNetDesign
from actiond.models.resnet.graphs.encoder import frame_encoder
from actiond.models.resnet.graphs.scorer import window_scorer
from actiond.models.resnet.imagenet import FILE, read_imagenet


def build(recipe: Recipe, folder: Path) -> None:
    design = ResNetDesign(**recipe.card.network)
    weights = read_imagenet(recipe.sources[FILE], design) if recipe.sources else {}
    weights |= {name: tensor.astype(np.float32) for name, tensor in load_file(str(recipe.weights)).items()}
    if design.frozen_units:
        frame_encoder(design, weights).save(folder / "frames.onnx")
    window_scorer(design, weights).save(folder / "window.onnx")
    of_presence = {name: tensor for name, tensor in weights.items() if name.startswith("presence.")}
    save_file(of_presence, folder / "presence.safetensors")
