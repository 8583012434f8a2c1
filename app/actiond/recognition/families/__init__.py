"""One module per model family. Each has `build(recipe, folder)` and `load(card, folder) -> Model`."""
