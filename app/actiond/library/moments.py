"""Merge matching entries that follow each other into moments."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

GAP_S = 0.5
LONGEST_S = 300
WITHIN_SHOT, ACROSS_CUT = 2.5, 1
"""A neighbour joins a moment if its logit is no further than this below the best one's."""
IF_LIKELY = 4
"""Or than this, if it is likely a match in its own right."""


class Match(NamedTuple):
    owner: Hashable
    """The video or event."""
    start_s: float
    end_s: float
    logit: float
    is_actor: bool = False
    follows_cut: bool = False


@dataclass(frozen=True)
class Moment:
    best: int
    """The number of its best match."""
    start_s: float
    end_s: float


def moments_of(matches: Sequence[Match]) -> Iterator[Moment]:
    """`matches` and the moments are best first. No moment lies mostly within a better one."""
    # A fixed camera's setting lasts for minutes, and must not stretch the moment of an actor in it.
    alike: defaultdict[tuple[Hashable, bool], list[Match]] = defaultdict(list)
    for match in sorted(matches, key=_start_s):
        alike[match.owner, match.is_actor].append(match)
    taken = _Taken()
    for number, best in enumerate(matches):
        if taken.covers(best):
            continue
        others = alike[best.owner, best.is_actor]
        first, end = (bisect_left(others, best.start_s + step_s, key=_start_s) for step_s in (-LONGEST_S, LONGEST_S))
        least = _least_logit(best, WITHIN_SHOT)
        near = [each for each in others[first:end] if each.logit >= least and not taken.covers(each)]
        moment = Moment(number, *_grown(best, near))
        taken.add(best.owner, moment)
        yield moment


class _Taken:
    """The moments so far, by owner and minute."""

    def __init__(self) -> None:
        self._moments: defaultdict[tuple[Hashable, int], list[Moment]] = defaultdict(list)

    def add(self, owner: Hashable, moment: Moment) -> None:
        for minute in range(int(moment.start_s // 60), int(moment.end_s // 60) + 1):
            self._moments[owner, minute].append(moment)

    def covers(self, match: Match) -> bool:
        """Whether half of it or more lies within one of them."""
        half_s = (match.end_s - match.start_s) / 2
        around = self._moments[match.owner, int((match.start_s + half_s) // 60)]
        return any(min(match.end_s, each.end_s) - max(match.start_s, each.start_s) >= half_s for each in around)


def _start_s(match: Match) -> float:
    return match.start_s


def _least_logit(best: Match, margin: float) -> float:
    return min(best.logit - margin, max(best.logit - IF_LIKELY, 0))


def _grown(best: Match, others: Sequence[Match]) -> tuple[float, float]:
    """`others` are in the order of their starts."""
    first, end_s, least = best, best.end_s, _least_logit(best, ACROSS_CUT)
    for other in others:
        is_next = other.start_s <= end_s + GAP_S and end_s < other.end_s <= best.start_s + LONGEST_S
        if is_next and (not other.follows_cut or other.logit >= least):
            end_s = other.end_s
    for other in reversed(others):
        is_previous = other.end_s >= first.start_s - GAP_S and end_s - LONGEST_S <= other.start_s < first.start_s
        if is_previous and (not first.follows_cut or other.logit >= least):
            first = other
    return first.start_s, end_s
