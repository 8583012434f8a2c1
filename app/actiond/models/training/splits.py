"""Hold out validation examples without letting a person or a source video appear on both sides."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np


def split_by_group(
    labels: Sequence[Hashable], groups: Sequence[str], *, share: float, seed: int
) -> tuple[list[int], list[int]]:
    """Give the positions to train on and to validate on. An example without a group is a group of its own.

    Whole groups are held out until each label has about `share` of its examples there; no label loses its last one.
    """
    members: defaultdict[str | int, list[int]] = defaultdict(list)
    for position, group in enumerate(groups):
        members[group or position].append(position)
    candidates = list(members.values())
    totals = Counter(labels)
    held: Counter[Hashable] = Counter()
    validation: set[int] = set()
    for number in np.random.default_rng(seed).permutation(len(candidates)):
        counts = Counter(labels[position] for position in candidates[number])
        # Holding a group out brings a label nearer to its share if at least half of the group fits in what is missing.
        gain = sum(count * (share * totals[label] - held[label] - count / 2) for label, count in counts.items())
        if gain > 0 and all(held[label] + count < totals[label] for label, count in counts.items()):
            held += counts
            validation.update(candidates[number])
    return [position for position in range(len(labels)) if position not in validation], sorted(validation)
