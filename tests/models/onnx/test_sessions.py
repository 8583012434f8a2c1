import subprocess
import sys

SERVE = """
import sys, actiond.cli, actiond.api.server
from actiond.models.loader import family_of
from actiond.models.cards import shipped_cards
list(map(family_of, shipped_cards().values()))
print(sorted({"onnx", "torch"} & set(sys.modules)))
"""


def test_serving_imports_nothing_that_only_building_needs():
    assert subprocess.check_output([sys.executable, "-c", SERVE], text=True).strip() == "[]"
