"""Whether an actor is a person, and when that is worth asking again."""

import math

from actiond.models.watch.judge import confidence_of

PERSON_AT, PERSON_SLOPE = 0.6, 1.6
"""The person head's value at which a person is as likely as not, and how fast the odds rise from there."""
MAYBE, SURE = PERSON_AT - 1, PERSON_AT + 1
NOBODY = -1.0
"""Below this, what moves is probably no person."""


class PersonBelief:
    def __init__(self) -> None:
        self.value: float | None = None
        """The person head's running mean; None before the first look."""
        self.looks = 0
        self.looked_s = -math.inf
        self.looked_size = 0.0

    @property
    def confidence(self) -> float:
        return 0 if self.value is None else confidence_of(self.value, even_at=PERSON_AT, slope=PERSON_SLOPE)

    @property
    def is_likely(self) -> bool:
        return self.value is not None and self.value > MAYBE

    def is_below(self, value: float) -> bool:
        return self.value is not None and self.value < value

    def note(self, value: float, now_s: float, size: float, *, fading: bool) -> None:
        """One look at nobody settles it only if the actor is `fading`; otherwise it may be a poor view."""
        if self.value is None or (fading and value < MAYBE):
            self.value = value
        else:
            self.value = (self.value + value) / 2
        self.looks += 1
        self.looked_s = now_s
        self.looked_size = size

    def interval_s(self, size: float) -> float:
        """Until the next look: fewer and fewer at an actor that stays the same."""
        has_changed = not 0.6 < size / self.looked_size < 1.6
        if has_changed and self.looks < 6:
            return 1
        is_unsure = self.is_below(SURE) and not self.is_below(NOBODY)
        first_s = 0.6 if is_unsure else 2
        longest_s = 10 if self.is_likely else 30
        return min(first_s * 2.0 ** min(self.looks - 1, 6), longest_s)
