"""What a video is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class VideoInfo:
    duration_s: float
    width: int
    height: int
    codec: str
    origin_s: float = 0
    """The file's own timestamp at time 0. Add it to a time for a player that goes by timestamps, as browsers do."""
