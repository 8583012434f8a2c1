"""A trained GCN under onnxruntime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load

from actiond.arrays import Floats
from actiond.recognition.pose.design import Design
from actiond.recognition.pose.motion import Motion, mirrored, network_inputs
from actiond.recognition.sessions import open_session


def build(design: Design, weights: bytes, folder: Path) -> Path:
    from actiond.weights.gcn import gcn_graph  # writing graphs needs `onnx`, which serving can do without

    gcn_graph(design, load(weights)).save(folder / "gcn.onnx")
    return folder / "gcn.onnx"


class Classifier:
    def __init__(self, design: Design, folder: Path) -> None:
        self.design = design
        self._session = open_session(folder / "gcn.onnx")

    def logits(self, motions: Sequence[Motion]) -> Floats:
        return self._run("logits", motions)

    def descriptions(self, motions: Sequence[Motion]) -> Floats:
        return self._run("description", motions)

    def _run(self, output: str, motions: Sequence[Motion]) -> Floats:
        """The mean of the outputs for each motion and for its mirror image."""
        joints = np.stack([motion.evenly(self.design.frames) for motion in motions])
        inputs = network_inputs(np.concatenate([joints, mirrored(joints, self.design.layout)]), self.design.layout)
        (both,) = self._session.run([output], {"inputs": inputs})
        return np.asarray(both.reshape(2, len(motions), -1).mean(axis=0))
