"""A head taught from examples, on another model's encoder. It has no graphs of its own, so nothing to build."""

from dataclasses import replace

import numpy as np

from actiond.recognition.model import Encoder, Model, Scores, Window
from actiond.teaching.head import Head
from actiond.weights.cards import Card


def attach(card: Card, weights: bytes, base: Model) -> "Taught":
    return Taught(card, Head.from_bytes(weights), base)


class Taught(Model):
    def __init__(self, card: Card, head: Head, base: Model) -> None:
        super().__init__(card)
        self._head, self._base, self.stateful = head, base, base.stateful

    def encoder(self) -> Encoder:
        return self._base.encoder()

    def keypoint_encoder(self) -> Encoder:
        return self._base.keypoint_encoder()

    def score(self, window: Window) -> Scores:
        return replace(self._judge(window), people=self._base.each_person(window, self._judge))

    def _judge(self, window: Window) -> Scores:
        count = len(self.card.labels)
        description = self._base.describe(window)
        if description is None:
            return Scores(np.full(count, 1 / count), 0)
        return Scores(*self._head.judge(description, self._base.parts, count))
