import subprocess
import sys

import numpy as np

from actiond.models.onnx.graph import Graph
from actiond.models.onnx.sessions import PROBE

SERVE = """
import sys, actiond.cli, actiond.api.server
from actiond.models.loader import family_of
from actiond.models.onnx.sessions import int8_saturates
from actiond.models.cards import shipped_cards
list(map(family_of, shipped_cards().values())), int8_saturates()
print(sorted({"onnx", "torch"} & set(sys.modules)))
"""


def test_the_shipped_probe_is_this_graph():
    graph = Graph()
    graph.output("y", graph.op("MatMulInteger", graph.input("x", np.uint8, 4, 64), np.full((64, 16), 127, np.int8)))
    assert PROBE.read_bytes() == graph.serialise()


def test_serving_imports_nothing_that_only_building_needs():
    assert subprocess.check_output([sys.executable, "-c", SERVE], text=True).strip() == "[]"
