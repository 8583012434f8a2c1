"""Write the files that SigLIP is served from."""

import shutil
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import save_file

from actiond.core.arrays import Floats
from actiond.models.base import Recipe
from actiond.models.cards import Manifest
from actiond.models.onnx.graph import read_grids
from actiond.models.onnx.transformer import Checkpoint
from actiond.models.siglip import graphs

SIDES = (224, 160)
"""The sizes of picture that can be encoded. The first is the one that the model was trained at."""


def build(recipe: Recipe[Manifest], folder: Path) -> None:
    weights = Checkpoint(recipe.sources["model.safetensors"])
    grids = read_grids(recipe.weights) if recipe.weights else {}
    graphs.picture_tower(weights, grids).save(folder / "pictures.onnx")
    graphs.text_tower(weights, grids).save(folder / "text.onnx")
    positions = weights["vision_model.embeddings.position_embedding.weight"]
    save_file({str(side): _resampled(positions, side) for side in SIDES}, folder / "positions.safetensors")
    _save_embeddings(weights["text_model.embeddings.token_embedding.weight"], folder)
    shutil.copyfile(recipe.sources["tokenizer.model"], folder / "tokenizer.model")


def _resampled(positions: Floats, side: int) -> Floats:
    """The patches' position vectors for a picture of another size, by bicubic interpolation."""
    trained, wanted = SIDES[0] // graphs.PATCH, side // graphs.PATCH
    channels = np.ascontiguousarray(positions.T).reshape(-1, trained, trained)
    resized = [cv2.resize(channel, (wanted, wanted), interpolation=cv2.INTER_CUBIC) for channel in channels]
    return np.stack(resized, axis=-1, dtype=np.float32).reshape(wanted * wanted, -1)


def _save_embeddings(table: Floats, folder: Path) -> None:
    """In int8 with a scale for each token. `table` is overwritten, since a copy would take 800 MB."""
    scales = np.maximum(table.max(axis=1), -table.min(axis=1))[:, None] / 127
    table /= scales
    np.save(folder / "embeddings.npy", np.rint(table, out=table).astype(np.int8))
    np.save(folder / "embedding-scales.npy", scales)
