"""Write the files that `vtn` is served from."""

import shutil
from pathlib import Path

from safetensors.numpy import save_file

from actiond.models.base import Recipe
from actiond.models.onnx.graph import read_grids
from actiond.models.onnx.transformer import Checkpoint
from actiond.models.vtn import graphs
from actiond.models.vtn.text import TextTower

EMPTY_SCENES = (
    "an empty room",
    "an empty street",
    "an empty corridor",
    "a parking lot",
    "a blank screen",
    "static noise",
)


def build(recipe: Recipe, folder: Path) -> None:
    weights = Checkpoint(recipe.sources["model.safetensors"])
    grids = read_grids(recipe.weights) if recipe.weights else {}
    graphs.frame_encoder(weights, grids).save(folder / "frames.onnx")
    graphs.temporal_encoder(weights).save(folder / "time.onnx")
    graphs.prompt_generator(weights, grids).save(folder / "prompts.onnx")
    graphs.text_tower(weights).save(folder / "text.onnx")
    shutil.copyfile(recipe.sources["tokenizer.json"], folder / "tokenizer.json")
    tower = TextTower(folder)
    save_file(
        {"labels": tower.encode(recipe.card.labels), "empty": tower.encode(EMPTY_SCENES)}, folder / "texts.safetensors"
    )
