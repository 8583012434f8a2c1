"""Whether a camera is keeping up, judged by the clock, so that scoring that has stopped cannot hide it."""

BEHIND_S = 10
"""So long behind is an event, and so long keeping up ends it."""
STALL_S = 6
"""With no prediction for this long it is behind. A camera that has gone silent is found offline sooner."""
PREDICTION_INTERVAL_S = 0.5


class Timeliness:
    """Times are from the monotonic clock."""

    def __init__(self) -> None:
        self._predicted_at: float | None = None
        self._checked_at: float | None = None
        self._longest_gap_s = 0.0
        self._debt_s = 0.0
        """Time behind, less time keeping up: from 0 to `BEHIND_S`."""
        self._kept_up_s = 0.0

    def predicted(self, now: float) -> None:
        self._longest_gap_s = max(self._longest_gap_s, self._gap_s(now))
        self._predicted_at = now

    def pause(self) -> None:
        """The camera has no video, which is another matter."""
        self._predicted_at = self._checked_at = None
        self._longest_gap_s = 0

    def is_stalled(self, now: float) -> bool:
        return self._gap_s(now) > STALL_S

    def overdue_ms(self, now: float) -> int:
        """How long the next prediction has been due."""
        return max(round((self._gap_s(now) - PREDICTION_INTERVAL_S) * 1000), 0)

    def check(self, now: float, *, dropping: bool) -> bool | None:
        """Call it often while there is video. True if it has stayed behind, False if it has kept up, else None."""
        elapsed_s = 0 if self._checked_at is None else now - self._checked_at
        self._checked_at = now
        if self._predicted_at is None:
            self._predicted_at = now
        gap_s, self._longest_gap_s = max(self._longest_gap_s, self._gap_s(now)), 0
        if dropping or gap_s > STALL_S:
            self._debt_s = min(max(self._debt_s + elapsed_s, gap_s), BEHIND_S)
            self._kept_up_s = 0
        else:
            self._debt_s = max(self._debt_s - elapsed_s, 0)
            self._kept_up_s += elapsed_s
        if self._debt_s >= BEHIND_S:
            return True
        return False if self._kept_up_s >= BEHIND_S else None

    def _gap_s(self, now: float) -> float:
        return 0 if self._predicted_at is None else now - self._predicted_at
