"""Which actions become events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from actiond.core.labels import same_key
from actiond.recognition.segments import MIN_LENGTH_S

Durations = float | Mapping[str, float]
"""One for all labels; or each label's own, and the default for the rest."""


@dataclass(frozen=True)
class Rules:
    alert_on: Sequence[str] | None = None
    min_duration_s: Durations = MIN_LENGTH_S
    cooldown_s: Durations = 0
    armed: bool = True

    def min_lengths_s(self, labels: Sequence[str]) -> dict[int, float]:
        """For each of the labels that may raise events, by its number.

        If the model has lost one of `alert_on`, any of its labels may be the new name, so all raise events.
        """
        is_intact = self.alert_on and not unknown(self.alert_on, labels)
        wanted = {same_key(label) for label in (self.alert_on if is_intact else None) or labels}
        return {
            number: _for_label(self.min_duration_s, label, MIN_LENGTH_S)
            for number, label in enumerate(labels)
            if same_key(label) in wanted
        }

    def cooldown_of(self, label: str) -> float:
        return _for_label(self.cooldown_s, label, 0)

    def named_labels(self) -> dict[str, list[str]]:
        """The labels that each rule names."""
        durations = {"min_duration_s": self.min_duration_s, "cooldown_s": self.cooldown_s}
        by_label = {rule: list(value) for rule, value in durations.items() if isinstance(value, Mapping)}
        return {"alert_on": list(self.alert_on or ())} | by_label


def unknown(named: Sequence[str], labels: Sequence[str]) -> list[str]:
    known = {same_key(label) for label in labels}
    return [label for label in named if same_key(label) not in known]


def _for_label(durations: Durations, label: str, default_s: float) -> float:
    if not isinstance(durations, Mapping):
        return durations
    return next((seconds for name, seconds in durations.items() if same_key(name) == same_key(label)), default_s)
