"""Whether a window shows something that a ResNet model knows.

A classifier alone names a label for anything, even for noise. So the picture must move and look like a scene, and the
window must be familiar: like the label's training clips, with an actor about as prominent as theirs. Each sign is held
against what the model's own training clips reach.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from actiond.core.arrays import Floats, Pixels, sigmoid, unit
from actiond.models.base import STILL_PRESENCE
from actiond.models.cards import SHIPPED
from actiond.models.familiarity import Familiarity, FeatureSpace, Labels, feature_space, logit
from actiond.models.resnet.design import MOTION_SHARES, ResNetDesign
from actiond.models.shots import Shot, least_prominence
from actiond.video.picture import resize

SHIPPED_EXAMPLES = SHIPPED / "resnet-examples.safetensors"
"""The shipped networks share their training clips, so they share these too. Keys start with the feature space."""
FLOORS = "presence.floors"
EXAMPLES = "presence.examples"
LABELS = "presence.labels"
LEAST_MARGIN = "presence.least_margin"
LEAST_PROMINENCE = "presence.least_prominence"
"""Keys among a model's weights. One that was imported, or trained by actiond 0.1, has only the first."""
THUMBNAIL = 32
STEEPNESS = 3
"""A sign at its floor gives a presence of one half; at twice its floor, eight ninths."""
RAREST = 0.01
"""The share of training clips that may be as still, or as formless, as a floor is measured from."""
SLACK = np.array([0.25, 0.5, 0.2])
"""Floors lie this far below what was measured. A model is far surer of its training clips than of new ones."""
LEAST_FLOOR = 1e-3
TYPICAL_FLOORS: Floats = np.array([19, 0.17, 0.15], np.float32)
"""For an imported model, whose training clips are not at hand: about what everyday-37 gives."""
SURENESS_WEIGHT = 0.7
ASSUMED_FAMILIARITY = 3
"""In log-odds, for a design that has no feature space: about that of a usual right answer."""


@dataclass(frozen=True)
class Signs:
    """What presence is judged by, beside the network's answer."""

    picture: Floats
    """From `picture_signs`."""
    appearance: Floats
    shot: Shot


class Presence:
    def __init__(self, design: ResNetDesign, tensors: Mapping[str, np.ndarray]) -> None:
        self._tensors = tensors
        space = feature_space(space_name(design))
        self._familiarity = None
        if space and EXAMPLES in tensors:
            self._familiarity = Familiarity(space, tensors[EXAMPLES], tensors[LABELS])

    def of(self, signs: Signs, probabilities: Floats, label: int) -> float:
        """How likely it is that `label` is happening."""
        odds = (np.append(signs.picture, _lead(probabilities)) / self._tensors[FLOORS]) ** STEEPNESS
        moving, scene, lead = odds / (1 + odds)
        moving = max(moving, STILL_PRESENCE)  # stillness alone must not end an event
        if LEAST_PROMINENCE not in self._tensors:
            return float(min(moving, signs.shot.movement_factor(), scene, lead))
        log_odds = signs.shot.log_odds(self._tensors[LEAST_PROMINENCE]) + _sureness(float(probabilities[label]))
        if self._familiarity:
            log_odds += self._familiarity.log_odds(signs.appearance, label, float(self._tensors[LEAST_MARGIN][0]))
        else:
            log_odds += ASSUMED_FAMILIARITY
        return float(min(moving, scene, lead) * sigmoid(np.array(log_odds)))


def thumbnail(picture: Pixels) -> Pixels:
    return resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), THUMBNAIL, THUMBNAIL)


def picture_signs(thumbnails: Pixels) -> Floats:
    """How much the liveliest places change, in grey levels; and how much more a scene than noise the frames are."""
    grey = thumbnails.astype(np.float32)
    movement = np.quantile(np.ptp(grey - grey.mean(axis=(1, 2), keepdims=True), axis=0), 0.99)
    # In noise, and on a blank, neighbouring pixels differ as much as distant ones do.
    near, far = (np.abs(grey[:, step:, step:] - grey[:, :-step, :-step]).mean() for step in (1, THUMBNAIL // 4))
    return np.array([movement, max(far - near, 0) / (far + 1)])


def space_name(design: ResNetDesign) -> str:
    """Of the feature space that `appearance` lies in."""
    if design.pictures != "rgb" or not design.motion:
        return ""
    return design.backbone if design.trained_units else f"{design.backbone}-all"


def appearance(design: ResNetDesign, inputs: Mapping[str, np.ndarray]) -> Floats:
    """What the frozen units see where things move, from `scorer_inputs`. Training changes none of it."""
    if not design.motion:
        return np.zeros(1, np.float32)
    seen = unit(np.split(inputs["motion"].mean(axis=0), len(MOTION_SHARES))[0])
    if design.trained_units:
        return seen
    last_stage = np.einsum("tyx,tyxc->tc", inputs["focus"], inputs["maps"].astype(np.float32))
    return unit(np.concatenate([seen, unit(np.sqrt(last_stage).mean(axis=0))]))


def measure_floors(signs: Sequence[Signs], probabilities: Floats) -> Floats:
    """From some training windows, and the model's answer for each."""
    pictures = np.stack([each.picture for each in signs])
    measured = np.append(np.quantile(pictures, RAREST, axis=0), np.median(_lead(probabilities)))
    return np.asarray(np.maximum(SLACK * measured, LEAST_FLOOR), np.float32)


def measure_examples(design: ResNetDesign, signs: Sequence[Signs], labels: Labels, groups: Labels) -> dict[str, Floats]:
    """The tensors for familiarity, from some training windows of each label."""
    space = feature_space(space_name(design))
    prominence = least_prominence([each.shot for each in signs])
    if space is None:
        return {LEAST_PROMINENCE: prominence}
    examples = np.stack([each.appearance for each in signs])
    return {
        EXAMPLES: examples.astype(np.float16),
        LABELS: labels.astype(np.float32),
        LEAST_MARGIN: np.array([space.least_margin(_held_out_margins(space, examples, labels, groups))], np.float32),
        LEAST_PROMINENCE: prominence,
    }


def _held_out_margins(space: FeatureSpace, examples: Floats, labels: Labels, groups: Labels) -> Floats:
    """The network has seen every example, so one counts as right if its nearest in another group has its label."""
    directions = space.directions(examples)
    margins = []
    for number, example in enumerate(examples):
        likenesses = np.where(groups == groups[number], -1, directions @ directions[number])
        nearest = likenesses.argmax()
        if groups[nearest] != groups[number] and labels[nearest] == labels[number]:
            peers = (groups != groups[number]) & (labels == labels[number])
            margins.append(Familiarity(space, examples[peers], labels[peers]).margin(example, labels[number]))
    return np.array(margins)


def _sureness(probability: float) -> float:
    """Log-odds that are zero at a probability of 0.73. More counts for little: networks are sure of the unknown too."""
    return SURENESS_WEIGHT * min(logit(probability) - 1, 1)


def _lead(probabilities: Floats) -> Floats:
    """How far the best label is above chance."""
    return np.asarray(probabilities.max(axis=-1) - 1 / probabilities.shape[-1])
