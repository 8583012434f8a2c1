import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from actiond.core.arrays import unit
from actiond.core.settings import Settings
from actiond.models.install import folder_of
from actiond.models.onnx.graph import Graph, round_weights
from actiond.models.onnx.sessions import open_session
from harness.drawing import picture
from tests.conftest import need_program

RUN_GRAPHS = """
import sys, numpy as np
from pathlib import Path
from actiond.models.onnx.sessions import open_session
pictures = {"pictures": np.load("pictures.npy")}
np.savez("outputs.npz", *(open_session(Path(path)).run(None, pictures)[0] for path in sys.argv[1:]))
"""


@given(st.integers(1, 99), st.sampled_from([0, 0.3, 30]), st.integers(0, 999))
def test_rounded_weights_are_near_and_no_pair_can_overflow_16_bits(inputs, mean, seed):
    weight = np.random.default_rng(seed).standard_t(3, (inputs, 5)) + mean
    rounded, scale = round_weights(weight)
    assert (np.abs(rounded * scale - weight) <= 0.5001 * scale).all()
    assert (scale <= np.abs(weight).max(axis=0) / 63).all()
    pairs = np.pad(rounded.astype(int), ((0, inputs % 2), (0, 0))).reshape(-1, 2, 5)
    assert 255 * max(pairs.clip(min=0).sum(axis=1).max(), -pairs.clip(max=0).sum(axis=1).min()) < 2**15


def product_graph(path, weight):
    graph = Graph()
    rows = graph.op("Reshape", graph.input("pictures", np.uint8, 1, 224, 224, 3), [-1, len(weight)])
    graph.output("products", graph.op("MatMulInteger", rows, weight))
    graph.save(path)
    return path


def test_int8_is_right_on_a_processor_without_vnni(vtn, tmp_path):
    pictures = picture(1, size=(224, 224), colour=(255, 255, 255))[None]
    np.save(tmp_path / "pictures.npy", pictures)
    rounded, _ = round_weights(np.random.default_rng(0).normal(1, 1, (96, 16)))
    graphs = [
        product_graph(tmp_path / "full.onnx", np.full((96, 16), 127, np.int8)),
        product_graph(tmp_path / "rounded.onnx", rounded),
        folder_of(vtn.card, Settings()) / "frames.onnx",
    ]
    command = [need_program("qemu-x86_64"), "-cpu", "Haswell", sys.executable, "-c", RUN_GRAPHS, *graphs]
    subprocess.run(command, cwd=tmp_path, check=True)
    full, products, features = np.load(tmp_path / "outputs.npz").values()
    rows = pictures.reshape(-1, 96).astype(int)
    assert (full[:, 0] != 127 * rows.sum(axis=1)).any()  # this processor does saturate
    assert np.array_equal(products, rows @ rounded)
    here = open_session(graphs[2]).run(None, {"pictures": pictures})[0]
    assert unit(features[0, 0]) @ unit(here[0, 0]) > 0.98
