"""A trained GCN under onnxruntime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load

from actiond.core.arrays import Floats
from actiond.models.onnx.sessions import open_session
from actiond.models.skeleton.design import GcnDesign
from actiond.models.skeleton.motion import JointMotion, mirrored, network_inputs


def build(design: GcnDesign, weights: bytes, folder: Path) -> Path:
    # Writing graphs needs `onnx`, which serving can do without.
    from actiond.models.skeleton.graphs.gcn import gcn_graph

    gcn_graph(design, load(weights)).save(folder / "gcn.onnx")
    return folder / "gcn.onnx"


class Classifier:
    def __init__(self, design: GcnDesign, folder: Path) -> None:
        self.design = design
        self._session = open_session(folder / "gcn.onnx")

    def logits(self, motions: Sequence[JointMotion]) -> Floats:
        return self._run("logits", motions)

    def descriptions(self, motions: Sequence[JointMotion]) -> Floats:
        return self._run("description", motions)

    def _run(self, output: str, motions: Sequence[JointMotion]) -> Floats:
        """The mean of the outputs for each motion and for its mirror image."""
        joints = np.stack([motion.evenly(self.design.frames) for motion in motions])
        inputs = network_inputs(np.concatenate([joints, mirrored(joints, self.design.layout)]), self.design.layout)
        (both,) = self._session.run([output], {"inputs": inputs})
        return np.asarray(both.reshape(2, len(motions), -1).mean(axis=0))
