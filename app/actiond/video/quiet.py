"""Find the times in which a fixed camera saw nothing, without decoding them.

Neither sign is enough alone. Someone can come and go between two keyframes, but their packets then grow; someone far
away adds little to a packet, but is in view for long enough to be in a keyframe.
"""

import numpy as np

from actiond.video.changes import blobs_in, compare, could_be_overlay, grey_of
from actiond.video.decoding import PickDecoder
from actiond.video.sampling import Span
from actiond.video.scan import Scan

SHORTEST_VIDEO_S = 60
KEYFRAME_STEP_S = 3
LONGEST_STEP_S = 15
SMALL_PACKET = 0.15
"""The mean packet, as a share of the keyframe."""
GROWTH, SLACK_BYTES = 2, 40
"""A packet this much larger than in the video's quietest times shows something."""
MEAN_GROWTH = 1.2
"""The same for the packets' mean. It is far steadier, and so shows someone small who passes quickly."""
SIDE = 540
LIGHT_CHANGE = 15


def quiet_spans(scan: Scan, decoder: PickDecoder) -> list[Span]:
    """In time order. Each runs from a keyframe to a keyframe that shows the same."""
    if scan.span[1] - scan.span[0] < SHORTEST_VIDEO_S:
        return []
    steps = _steps_with_small_packets(scan)
    times_s = scan.index.times_s
    step_starts = {float(times_s[last]): float(times_s[first]) for first, last in steps}
    spans: list[Span] = []
    reference, previous_s = None, None
    for time_s, frame in decoder.frames(sorted({keyframe for step in steps for keyframe in step})):
        grey = grey_of(decoder.converter.to_rgb(frame, short_side=SIDE))
        follows = previous_s is not None and step_starts.get(time_s) == previous_s
        if previous_s is not None and reference is not None and follows and _is_same(reference, grey):
            continues = bool(spans) and spans[-1][1] == previous_s
            spans.append((spans.pop()[0] if continues else previous_s, time_s))
        else:
            reference = grey  # and not every keyframe, so that slow change adds up
        previous_s = time_s
    return spans


def _steps_with_small_packets(scan: Scan) -> list[tuple[int, int]]:
    """Pairs of keyframes a few seconds apart, between which the packets show no movement."""
    times_s, sizes = scan.index.times_s, np.array(scan.sizes)
    keyframes = np.unique(scan.index.entry)
    _, firsts = np.unique(times_s[keyframes] // KEYFRAME_STEP_S, return_index=True)
    marks = np.sort(keyframes[firsts])
    between = sizes.copy()
    between[keyframes] = 0
    largest = np.maximum.reduceat(between, marks)[:-1]
    mean = np.add.reduceat(between, marks)[:-1] / np.diff(marks)
    is_small = (mean > 0) & (mean < SMALL_PACKET * sizes[marks[:-1]]) & (np.diff(times_s[marks]) < LONGEST_STEP_S)
    if not is_small.any():
        return []
    usual_largest, usual_mean = np.percentile([largest[is_small], mean[is_small]], 25, axis=1)
    is_small &= (largest < GROWTH * usual_largest + SLACK_BYTES) & (mean < MEAN_GROWTH * usual_mean)
    return list(zip(marks[:-1][is_small].tolist(), marks[1:][is_small].tolist(), strict=True))


def _is_same(before: np.ndarray, after: np.ndarray) -> bool:
    change = compare(before, after)
    moved = [blob for blob in blobs_in(change.mask) if not could_be_overlay(blob.box, len(after))]
    return change.fixed and not moved and abs(before.mean() - after.mean()) < LIGHT_CHANGE
