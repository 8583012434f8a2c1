"""What may be spent on looks. Footage earns it by the second, so quiet times pay for close looks at busy ones."""

from dataclasses import dataclass

from actiond.library.survey.looks import DETAILS, Detail

MOST_DEBT_MS = 500


@dataclass
class Budget:
    ms_per_s: float
    left_ms: float
    most_ms: float

    def earn(self, seconds: float) -> None:
        self.left_ms = min(self.left_ms + seconds * self.ms_per_s, self.most_ms)

    def affords(self, detail: Detail) -> int:
        """How many such looks."""
        return max(int(self.left_ms // detail.cost_ms), 0)

    def closest(self, looks: int) -> Detail:
        """The closest detail at which this many looks can be paid for; failing that, the cheapest."""
        return next((detail for detail in DETAILS if self.affords(detail) >= looks), DETAILS[-1])

    def spend(self, detail: Detail) -> None:
        self.left_ms = max(self.left_ms - detail.cost_ms, -MOST_DEBT_MS)
