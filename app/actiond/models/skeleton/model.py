"""Actions from poses: BlazePose and a tracker per frame, and a graph convolutional network per person and window."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from actiond.core.arrays import Floats, softmax
from actiond.core.errors import InvalidError
from actiond.models.background import against_background, best_action
from actiond.models.base import (
    Encoded,
    Encoder,
    FollowsPeople,
    KeypointEncoder,
    Teachable,
    Window,
)
from actiond.models.cards import Card
from actiond.models.scores import PersonScores, Scores
from actiond.models.shots import Shot, shot_of
from actiond.models.skeleton import classifier
from actiond.models.skeleton.design import GcnDesign
from actiond.models.skeleton.layouts import COCO_17
from actiond.models.skeleton.motion import JointMotion
from actiond.models.skeleton.pose import blazepose
from actiond.models.skeleton.pose.encoders import PictureEncoder, PoseEncoder
from actiond.models.skeleton.pose.tracking import Sighting, Track, tracks_in
from actiond.models.skeleton.presence import LEAST_SIZE, presence

Sightings = Sequence[Sighting]


def load(card: Card, folder: Path) -> "SkeletonGcn":
    return SkeletonGcn(card, folder)


class SkeletonGcn(Teachable[Sightings], FollowsPeople[Sightings]):
    stateful = True

    def __init__(self, card: Card, folder: Path) -> None:
        super().__init__(card)
        self._pose = blazepose.BlazePose(folder)
        self._gcn = classifier.Classifier(GcnDesign(**card.network), folder)

    def encoder(self) -> Encoder[Sightings]:
        self._joints()
        return PictureEncoder(self._pose)

    def keypoint_encoder(self) -> KeypointEncoder[Sightings]:
        self._joints()
        return PoseEncoder()

    def score(self, window: Window[Sightings]) -> Scores:
        """Each person's scores, and their blend, in which whoever is prominent and busy counts most.

        A label is as likely to be happening as it is for the person who is likeliest to be doing it.
        """
        tracks = tracks_in(window)
        if not tracks:
            return Scores.among(np.full(len(self.card.labels), 1 / len(self.card.labels)), 0.0, people=[])
        shot = shot_of(window)
        probabilities = softmax(self._gcn.logits(self._motions(tracks)))
        scores = [self._judge(track, own, shot) for track, own in zip(tracks, probabilities, strict=True)]
        presences = np.array([own.presence for own in scores])
        weights = (presences + 1e-6) * [track.prominence for track in tracks]
        blend = np.average([own.probabilities for own in scores], axis=0, weights=weights)
        confidences = np.max([own.confidences for own in scores], axis=0)
        return Scores(blend, confidences, _people(tracks, scores))

    def describe(self, window: Window[Sightings]) -> Floats | None:
        if not (tracks := tracks_in(window)):
            return None
        descriptions = self._gcn.descriptions(self._motions(tracks))
        return np.asarray(np.average(descriptions, axis=0, weights=[t.prominence for t in tracks]), np.float32)

    def each_person(
        self, window: Window[Sightings], judge: Callable[[Window[Sightings]], Scores]
    ) -> list[PersonScores]:
        tracks = tracks_in(window)
        return _people(tracks, [judge(_one_person(window, track.sightings[0].id)) for track in tracks])

    def _judge(self, track: Track, probabilities: Floats, shot: Shot) -> Scores:
        (least_size,) = self.card.calibration.get(LEAST_SIZE, (None,))
        best = float(probabilities[best_action(probabilities, self.card.labels)])
        scores = Scores.among(probabilities, presence(track, best, shot, least_size))
        return against_background(scores, self.card.labels)

    def _motions(self, tracks: Sequence[Track]) -> list[JointMotion]:
        return [track.motion().of_joints(self._joints()) for track in tracks]

    def _joints(self) -> list[int]:
        """Where the network's joints are in COCO order."""
        if positions := self._gcn.design.layout.positions_in(COCO_17.joints):
            return positions
        raise InvalidError(
            f"{self.card.name} was trained on joints that neither video nor COCO keypoints give. "
            "Train on video or on 2D COCO joints, or run its gcn.onnx yourself."
        )


def _one_person(window: Window[Sightings], person_id: int) -> Window[Sightings]:
    return [Encoded(frame.time_s, [seen for seen in frame.features if seen.id == person_id]) for frame in window]


def _people(tracks: Sequence[Track], scores: Sequence[Scores]) -> list[PersonScores]:
    latest = zip((track.sightings[-1] for track in tracks), scores, strict=True)
    people = (PersonScores(seen.id, seen.body.box, own, seen.body.keypoints) for seen, own in latest)
    return sorted(people, key=lambda person: person.id)
