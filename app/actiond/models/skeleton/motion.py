"""One person's joints over time, and the inputs that the GCN takes from them."""

from dataclasses import dataclass

import numpy as np

from actiond.core.arrays import Floats
from actiond.models.skeleton.layouts import Layout

HIDDEN_BELOW = 0.02
"""A joint that is less visible than this may hold a placeholder, so its position is never used."""


@dataclass(frozen=True)
class JointMotion:
    times: Floats
    """Rising, in any unit."""
    joints: Floats
    """`(frames, joints, dimensions + 1)`: coordinates in any one unit, then visibility."""

    def at(self, shares: Floats) -> Floats:
        """The joints at these shares of the time from the first frame to the last, by linear interpolation."""
        moments = self.times[0] + shares * (self.times[-1] - self.times[0])
        places = np.interp(moments, self.times, np.arange(len(self.times)))
        before = self.joints[np.floor(places).astype(int)]
        after = self.joints[np.ceil(places).astype(int)]
        later = (places % 1).astype(np.float32)[:, None, None]
        later = np.where(shown(before) & shown(after), later, later.round())
        return np.asarray(before + later * (after - before))

    def of_joints(self, positions: list[int]) -> "JointMotion":
        return JointMotion(self.times, self.joints[:, positions])

    def evenly(self, frames: int) -> Floats:
        return self.at(np.linspace(0, 1, frames))


def shown(joints: Floats) -> np.ndarray:
    return joints[..., -1:] >= HIDDEN_BELOW


def mirrored(joints: Floats, layout: Layout) -> Floats:
    flipped = joints[..., layout.mirror, :]
    flipped[..., 0] *= -1
    return flipped


def input_channels(layout: Layout) -> int:
    return 5 * layout.dimensions + 1


def stream_channels(layout: Layout) -> list[list[int]]:
    """The input channels of the joint stream, and of the bone stream."""
    joint, bone, joint_change, bone_change, path = np.arange(5 * layout.dimensions).reshape(5, -1).tolist()
    visibility = input_channels(layout) - 1
    return [[*joint, *joint_change, *path, visibility], [*bone, *bone_change, *path, visibility]]


def network_inputs(joints: Floats, layout: Layout) -> Floats:
    """From `(batch, frames, joints, dimensions + 1)` to `(batch, channels, joints, frames)`.

    The channels are the joint, its bone, how each moved since the frame before, the body's path, and visibility.
    Lengths are in the person's mean bone length, so neither place nor size in the picture matters.
    """
    known = shown(joints).astype(np.float32)
    parents = list(layout.parents)
    points = joints[..., :-1] * known
    known_bones = known * known[:, :, parents] * (np.arange(len(parents)) != parents)[:, None]
    bones = (points - points[:, :, parents]) * known_bones
    size = _mean(np.linalg.norm(bones, axis=-1, keepdims=True), known_bones, axis=(1, 2))
    scale = np.divide(1, size, out=np.zeros_like(size), where=size > 1e-6)

    anchor_weights = np.full((len(parents), 1), 1e-3, np.float32)  # other joints count only if the anchors are hidden
    anchor_weights[layout.anchors] = 1
    centre = _mean(points, known * anchor_weights, axis=(2,))
    path = centre - _mean(centre, known.max(axis=2, keepdims=True), axis=(1,))
    lengths = [(points - centre) * known, bones, _change(points, known), _change(bones, known_bones), path * known]
    channels = [np.arcsinh(np.concatenate(lengths, axis=-1) * scale), joints[..., -1:] * known]
    return np.concatenate(channels, axis=-1, dtype=np.float32).transpose(0, 3, 2, 1)


def _mean(values: Floats, weights: Floats, *, axis: tuple[int, ...]) -> Floats:
    total = np.maximum(weights.sum(axis, keepdims=True), 1e-9)
    return np.asarray((values * weights).sum(axis, keepdims=True) / total)


def _change(values: Floats, known: Floats) -> Floats:
    change = np.zeros_like(values)
    change[:, 1:] = (values[:, 1:] - values[:, :-1]) * known[:, 1:] * known[:, :-1]
    return change
