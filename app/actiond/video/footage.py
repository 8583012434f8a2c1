"""A camera's video as it was sent, still compressed."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple


@dataclass(frozen=True)
class StreamFormat:
    """What it takes to decode or copy a stream's packets."""

    codec: str
    extradata: bytes
    width: int
    height: int
    pixel_format: str
    pixel_aspect: Fraction | None = None


class Packet(NamedTuple):
    time_s: float
    """When its picture is shown. Packets are kept in decoding order, in which times may step back."""
    keyframe: bool
    data: bytes
    """H.264 is always in Annex B form, with start codes."""


@dataclass(frozen=True)
class Footage:
    """Consecutive packets of one connection."""

    format: StreamFormat
    packets: list[Packet]
