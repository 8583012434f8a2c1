"""What a video is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class VideoInfo:
    duration_s: float
    width: int
    height: int
    codec: str
