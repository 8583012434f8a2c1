"""Merge matching entries that follow each other into moments."""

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
    by_owner: defaultdict[Hashable, list[Match]] = defaultdict(list)
    for match in matches:
        by_owner[match.owner].append(match)
    for alike in by_owner.values():
        alike.sort(key=lambda match: match.start_s)
    taken: defaultdict[Hashable, list[Moment]] = defaultdict(list)
    for number, best in enumerate(matches):
        earlier = taken[best.owner]
        if _is_covered(best, earlier):
            continue
        least = _least_logit(best, WITHIN_SHOT)
        # A fixed camera's setting lasts for minutes, and must not stretch the moment of an actor in it.
        others = [each for each in by_owner[best.owner] if least <= each.logit and each.is_actor == best.is_actor]
        moment = Moment(number, *_grown(best, [each for each in others if not _is_covered(each, earlier)]))
        earlier.append(moment)
        yield moment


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


def _is_covered(match: Match, moments: Sequence[Moment]) -> bool:
    half_s = (match.end_s - match.start_s) / 2
    return any(min(match.end_s, each.end_s) - max(match.start_s, each.start_s) >= half_s for each in moments)
