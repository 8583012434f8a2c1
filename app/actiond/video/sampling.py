"""Choose frames that are spread in time and cheap to decode."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Span = tuple[float, float]
"""A start and an end, in seconds."""
CLOSE_KEYFRAMES_S = 2.0


class PacketIndex:
    """When each packet of a track is shown, and where decoding must begin to reach it."""

    def __init__(self, times_s: Sequence[float], keyframes: Sequence[int]) -> None:
        self.times_s = np.asarray(times_s, np.float64)
        numbers = np.arange(len(self.times_s), dtype=np.int32)
        keys = np.asarray(keyframes or [0], np.int32)
        run = np.searchsorted(keys, numbers, side="right") - 1
        run -= self.times_s < self.times_s[keys[run]]  # an open GOP's leading frames need the keyframe before
        self.entry: NDArray[np.int32] = keys[np.maximum(run, 0)]
        """For each packet, the keyframe that its picture is decoded from."""
        showable = numbers[(run >= 0) & (self.times_s > -1e-3)]
        self.shown = showable[np.argsort(self.times_s[showable], kind="stable")]
        """The packets that give a picture, in the order that they are shown."""
        self._shown_s = self.times_s[self.shown]

    def shown_at(self, time_s: float) -> int:
        """The first packet that is shown at or after `time_s`."""
        return int(self.shown[np.searchsorted(self._shown_s, time_s)])

    def spread(
        self,
        span: Span,
        count: int,
        *,
        have: Sequence[int] = (),
        cheap: bool = True,
        pulse: Callable[[], None] = lambda: None,
    ) -> list[int]:
        """Cut `span` into `count` slots and pick a packet for each slot that `have` leaves empty.

        The pick is the slot's middle frame or, when `cheap`, the one that takes least decoding.
        """
        edges = np.linspace(span[0], span[1], count + 1)
        half_s = (span[1] - span[0]) / count / 2
        bounds = np.searchsorted(self._shown_s, edges - 1e-6)
        had_s = self.times_s[list(have)]
        picks: list[int] = []
        for start_s, low, high in zip(edges, bounds, bounds[1:], strict=False):
            pulse()
            packets, times_s = self.shown[low:high], self._shown_s[low:high]
            if low == high or ((times_s[0] <= had_s) & (had_s <= times_s[-1])).any():
                continue
            cost = np.abs(times_s - start_s - half_s)
            if cheap:
                neighbours_s = np.append(had_s, self.times_s[picks[-1:]])
                crowded = (np.abs(times_s[:, None] - neighbours_s) < half_s).any(axis=1)
                depth = packets - self.entry[packets]
                cost = cost / (4 * half_s) + depth + 1e6 * (crowded & (depth > 0)) + crowded
            picks.append(int(packets[cost.argmin()]))
        if not picks and not have:  # a pause in the recording: a player shows the frame from before it
            picks.append(int(self.shown[max(bounds[0] - 1, 0)]))
        return picks

    def refinements(
        self, span: Span, counts: Sequence[int], *, have: Sequence[int], cheap: bool, packets_per_frame: float
    ) -> list[list[int]]:
        """The further picks that fill `span` to each of `counts` in turn."""
        taken, steps = list(have), []
        for count in counts:
            picks = self.spread(span, count, have=taken, cheap=cheap)
            if cheap and taken and picks:
                nearer = self._affordable(picks, count * packets_per_frame, is_last=count == counts[-1])
                moves = zip(nearer, picks, strict=True)
                picks = list({new if self.times_s[new] >= span[0] and new not in taken else old for new, old in moves})
                picks.sort(key=lambda pick: pick - self.entry[pick])
                del picks[max(counts[-1] - len(taken), 0) :]  # moved picks leave slots empty, which adds more later
            steps.append(picks)
            taken += picks
        return steps

    def _affordable(self, picks: list[int], budget: float, *, is_last: bool) -> list[int]:
        """`picks`, drawn towards their keyframes if they take more than `budget` packets to decode."""
        if (self.times_s[picks] - self.times_s[self.entry[picks]]).max() < CLOSE_KEYFRAMES_S:
            # The keyframes cover the window already, so these are only second views, and worth far less decoding.
            return self._shallower(picks, budget / 8, least_share=0.25)
        if is_last:  # no later step would fill the gaps
            return picks
        return self._shallower(picks, budget, least_share=0.5)

    def _shallower(self, picks: list[int], budget: float, *, least_share: float) -> list[int]:
        share = min(max(budget / self.cost(picks), least_share), 1)
        depths = np.asarray(picks) - self.entry[picks]
        shallower = np.maximum(np.rint(depths * share), np.minimum(depths, 1))  # its keyframe is likely taken
        return [int(pick) for pick in self.entry[picks] + shallower]

    def cost(self, picks: Sequence[int]) -> int:
        """How many packets must be decoded to show `picks`."""
        last = {int(self.entry[pick]): pick for pick in sorted(picks)}
        return sum(pick - entry + 1 for entry, pick in last.items())


def cover(span: Span, *, window_s: float, most: int) -> list[Span]:
    """Windows of about `window_s` that tile `span`, or `most` of them spread evenly over a longer one."""
    length_s = span[1] - span[0]
    count = min(max(int(length_s / window_s + 0.5), 1), most)
    share_s = length_s / count
    half_s = min(share_s, 1.5 * window_s) / 2
    middles = (span[0] + (number + 0.5) * share_s for number in range(count))
    return [(middle - half_s, middle + half_s) for middle in middles]
