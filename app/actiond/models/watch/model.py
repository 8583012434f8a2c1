"""The `watch` model: its own three labels and any free text, each with its own state."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from actiond.core.arrays import Floats
from actiond.core.labels import same_key
from actiond.models.base import Encoder, Scorer
from actiond.models.cards import Card
from actiond.models.detector import Detector, DetectorScorer
from actiond.models.scores import Scores
from actiond.models.siglip.model import Siglip
from actiond.models.vtn.model import Vtn
from actiond.models.watch.free_text import FreeText
from actiond.models.watch.heads import Heads
from actiond.models.watch.judge import Judge
from actiond.models.watch.watcher import OWN_LABELS, Watcher
from actiond.video.frames import Frame


def combine(card: Card, weights: bytes, vtn: Vtn, siglip: Siglip) -> "Watch":
    return Watch(card, Judge(Heads.from_bytes(weights), siglip, vtn))


class Watch(Detector):
    def __init__(self, card: Card, judge: Judge) -> None:
        super().__init__(card)
        self.reader = judge.vtn
        self._judge = judge

    def free_text(self, labels: Sequence[str]) -> list[str]:
        return [label for label in labels if same_key(label) not in self.card.spellings]

    def detecting(self, labels: Sequence[str], named: Scorer | None) -> DetectorScorer:
        spellings = self.card.spellings
        every_label = [*OWN_LABELS, *self.free_text(labels)]
        meanings = [spellings.get(same_key(label), label) for label in labels]
        columns = [every_label.index(meaning) for meaning in meanings]
        is_person = np.array([meaning == "person" for meaning in meanings])
        falls = frozenset(number for number, meaning in enumerate(meanings) if meaning == "fall")
        shares = partial(_shares, is_person)

        def encoder() -> Encoder[Scores]:
            free_text = FreeText(self.reader, named) if named else None
            watcher = Watcher(self._judge, columns, free_text)

            def see(frame: Frame) -> Scores:
                actors = watcher.see(frame)
                confidences = np.max([np.zeros(len(labels)), *(actor.confidences for actor in actors)], axis=0)
                return Scores(shares(confidences), confidences, actors=actors)

            return lambda frames: [see(frame) for frame in frames]

        return DetectorScorer(labels, self.score, encoder, shares, falls)


def _shares(is_person: np.ndarray, confidences: Floats) -> Floats:
    """Whoever falls or fights is a person too, so `person` ranks as "a person, and nothing more"."""
    more = confidences[~is_person].max(initial=0)
    weights = np.where(is_person, confidences * (1 - more), confidences) + 1e-6
    return np.asarray(weights / weights.sum())
