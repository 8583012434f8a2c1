"""Notice a stream whose packets keep coming but give no picture."""

from av.video.frame import VideoFrame

from actiond.core.errors import SourceError

FAILED_KEYFRAMES = 2
FAILING_S = 4
"""This many keyframes, and this long, without a sound picture: the stream cannot be decoded."""
SILENT_KEYFRAMES = 5
"""The same where there was no error either, and the codec may only be holding pictures back to reorder them."""
DAMAGED_S = 10
"""A stream that worked is called blind after this long of nothing but errors."""
KEYFRAME_WAIT_S = 30
"""Any stream is called blind after this long, but it stays connected, since its keyframe may yet come."""
GIVE_UP_S = 120
SOUND_RUN = 5
"""Noise sometimes decodes without an error, but seldom this many times running."""

UNDECODABLE = (
    "The video cannot be decoded: it may be encrypted, or lack its SPS and PPS. "
    "Turn off the camera's stream encryption, and set it to plain H.264 or H.265."
)
NO_KEYFRAME = (
    f"The video cannot be decoded: no keyframe has come for {KEYFRAME_WAIT_S} s. "
    "Shorten the camera's keyframe interval, and turn off its stream encryption if that is on."
)


class Watchdog:
    """Times are the stream's own, so neither a slow machine nor a client's pause counts."""

    def __init__(self) -> None:
        self._sound_s: float | None = None
        self._keyframes = 0
        self._errors = 0
        self._run = 0
        self._trusted = False
        self._has_worked = False

    def check(self, time_s: float, *, keyframe: bool) -> str | None:
        """Call this before each packet. It says why the stream is blind, if it is, and raises if waiting is no use."""
        if self._sound_s is None:
            self._sound_s = time_s
        blind_s = time_s - self._sound_s
        reason = UNDECODABLE if self._errors else NO_KEYFRAME
        if blind_s > GIVE_UP_S:
            raise SourceError(reason)
        if blind_s > FAILING_S and self._keyframes >= (FAILED_KEYFRAMES if self._errors else SILENT_KEYFRAMES):
            raise SourceError(UNDECODABLE)
        self._keyframes += keyframe
        if blind_s <= (DAMAGED_S if self._has_worked and self._errors else KEYFRAME_WAIT_S):
            return None
        self._trusted = False
        return reason

    def failed(self) -> None:
        self._errors += 1
        self._run = 0

    def accepts(self, frame: VideoFrame, time_s: float) -> bool:
        """Whether the frame is worth looking at. A damaged one is, if the stream has lately been sound."""
        if frame.is_corrupt:
            self.failed()
            return self._trusted
        self._run += 1
        if frame.key_frame or self._run >= SOUND_RUN:
            self._sound_s, self._keyframes, self._errors, self._run = time_s, 0, 0, SOUND_RUN
            self._trusted = self._has_worked = True
        return self._trusted
