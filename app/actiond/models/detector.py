"""Models that watch a stream and judge each label by itself, instead of choosing among rivals in a window."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from actiond.core.arrays import Floats
from actiond.models.base import Encoder, Model, Scorer, Window
from actiond.models.scores import Scores


@dataclass(frozen=True)
class DetectorScorer(Scorer):
    encoder: Callable[[], Encoder[Scores]]
    """Starts watching one stream. It must get every frame in order, still ones too, and gives the scores so far."""
    shares: Callable[[Floats], Floats]
    """Probabilities that rank the labels, from their confidences."""
    latched: frozenset[int]
    """The labels that hold for as long as one occurrence lasts, so that any gap in them lies between two."""


class Detector(Model[Scores]):
    """Its `labels` option picks among its own labels, and adds free text."""

    stateful = True
    reader: Model
    """The model that scores free text."""

    @abstractmethod
    def free_text(self, labels: Sequence[str]) -> list[str]:
        """Those of `labels` that are not its own."""

    @abstractmethod
    def detecting(self, labels: Sequence[str], named: Scorer | None) -> DetectorScorer:
        """`named` is the reader's scorer for the free text among `labels`, if there is any."""

    def scorer(self) -> DetectorScorer:
        return self.detecting(self.card.labels, None)

    def encoder(self) -> Encoder[Scores]:
        return self.scorer().encoder()

    def score(self, window: Window[Scores]) -> Scores:
        return window[-1].features
