"""PyTorch's small layers, written into a graph from their tensors."""

from dataclasses import dataclass

from actiond.core.arrays import Floats
from actiond.models.onnx.graph import Affine, Graph
from actiond.models.resnet.imagenet import Weights


@dataclass(frozen=True)
class Layers:
    """The layers of one PyTorch module, whose tensors' names start with `prefix`."""

    graph: Graph
    weights: Weights
    prefix: str

    def __getitem__(self, name: str) -> Floats:
        return self.weights[f"{self.prefix}.{name}"]

    def linear(self, name: str, x: str) -> str:
        return self.graph.linear(f"{self.prefix}.{name}", x, Affine(self[f"{name}.weight"].T, self[f"{name}.bias"]))

    def hidden(self, name: str, x: str) -> str:
        return self.graph.op("Relu", self.linear(name, x))

    def norm(self, name: str, x: str) -> str:
        return self.graph.norm(x, Affine(self[f"{name}.weight"], self[f"{name}.bias"]))
