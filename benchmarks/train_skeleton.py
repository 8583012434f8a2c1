"""Search for and train the shipped skeleton-gcn. Prints the card's `mixtures`, and writes the weights beside it.

python -m benchmarks.train_skeleton
"""

from dataclasses import replace

import numpy as np

from actiond.core.settings import Settings
from actiond.models.cards import SHIPPED
from actiond.models.skeleton.design import GcnDesign
from actiond.models.skeleton.layouts import COCO_17
from actiond.models.skeleton.motion import JointMotion
from actiond.models.skeleton.presence import measure_least_size
from actiond.models.skeleton.training.fitting import Task, fit, search_architecture
from actiond.models.skeleton.training.sets import LabelledMotion, read_skeletons, samples_from_video, shipped_card
from actiond.models.training.request import TrainingRequest
from harness.data import DATA, everyday_clips

PENN_NAMES = {
    "baseball pitch": "throw",
    "baseball swing": "swing baseball",
    "golf swing": "golf",
    "jump rope": "jump rope",
    "jumping jacks": "jumping jack",
    "pullup": "pull ups",
    "pushup": "push ups",
    "squat": "body weight squats",
}
UCLA_NAMES = {
    "pick up with one hand": "pick",
    "sit down": "sit",
    "stand up": "stand",
    "throw": "throw",
    "walk around": "walk",
}
PER_LABEL = 45
"""Published sequences for each label: fewer than it has from video, so that these labels don't crowd out the rest."""
BACKWARDS = {"sit": "stand", "stand": "sit"}


def published(name, names, random):
    """Training sequences of the classes that everyday-37 has too, as a camera would see them."""
    layout, samples = read_skeletons(DATA / "skeletons" / f"{name}.npz")
    for theirs, ours in names.items():
        matching = [sample for sample in samples if sample.label == theirs and sample.split == "train"]
        for number in random.permutation(len(matching))[:PER_LABEL]:
            motion = matching[number].motion
            flat = motion.joints if layout.dimensions == 2 else projected(motion.joints, layout, random)
            yield LabelledMotion(JointMotion(motion.times, in_coco_order(flat, layout)), ours)


def projected(joints, layout, random):
    """Kinect joints from a random side. A Kinect's y points up, and it sees as a mirror does."""
    x, y, z, visibility = np.moveaxis(joints[:, layout.mirror], -1, 0)
    angle = random.uniform(-0.7, 0.7)
    return np.stack([x * np.cos(angle) + z * np.sin(angle), -y, visibility], axis=-1)


def in_coco_order(joints, layout):
    """Eyes and ears stay hidden."""
    names = ["nose" if name == "head" else name for name in layout.joints]
    coco = np.zeros((len(joints), len(COCO_17.joints), 3), np.float32)
    for position, name in enumerate(COCO_17.joints):
        if name in names:
            coco[:, position] = joints[:, names.index(name)]
    return coco


def backwards(samples):
    """Sitting down, played backwards, is standing up."""
    for sample in samples:
        if sample.label in BACKWARDS:
            yield LabelledMotion(
                JointMotion(-sample.motion.times[::-1], sample.motion.joints[::-1]), BACKWARDS[sample.label]
            )


def main():
    card, clips, random = shipped_card(), everyday_clips("train"), np.random.default_rng(0)
    request = TrainingRequest("skeleton-gcn", DATA, "everyday-skeleton", Settings(), epochs=30, resume=True, say=print)
    samples = samples_from_video(clips, request)
    task = search_architecture(Task(GcnDesign(**card.network), card.labels, samples), request)
    # Other frames under another crop make the pose estimator err in other ways.
    retaken = samples_from_video([replace(clip, start_s=0.08, region=(0.06, 0, 0.94, 1)) for clip in clips], request)
    borrowed = [*published("penn_action", PENN_NAMES, random), *published("nw_ucla", UCLA_NAMES, random)]
    weights = fit(replace(task, training=[*samples, *retaken, *backwards(samples), *borrowed]), request)
    (SHIPPED / card.weights).write_bytes(weights)
    print("mixtures:", task.design.mixtures)
    print("least_size:", measure_least_size([sample.motion for sample in samples]))


if __name__ == "__main__":
    main()
