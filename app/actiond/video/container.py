"""Open containers so that their contents cannot make FFmpeg open anything else."""

from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from actiond.core.errors import InvalidError, TooLargeError

MAX_PIXELS = 8192 * 4352
"""8K, with the rows that codecs pad it by."""

FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,live_flv,asf,ogg,mxf,nut,dv,dhav,rm,wtv,ivf,obu,av1,"
    "h263,h264,hevc,vvc,m4v,vc1,mjpeg,mpjpeg,jpeg_pipe,png_pipe,gif,apng,yuv4mpegpipe,"
    "mp3,wav,flac,aac,ac3,eac3,aiff"  # audio, so that its owner is told that there is no picture
)
"""Self-contained formats only: playlists and concat scripts name other files and URLs."""


class _Nameless:
    """A file without its name, by which FFmpeg would choose a format instead of by the content."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "name":
            raise AttributeError(attribute)
        return getattr(self._file, attribute)


def open_container(source: Any, **options: str) -> InputContainer:
    """Open a binary file object. FFmpeg is given no name and no protocol to reach anything with."""
    try:
        container: InputContainer = av.open(
            _Nameless(source),
            "r",
            container_options={"format_whitelist": FORMATS, "protocol_whitelist": "none", **options},
            options={"max_pixels": str(MAX_PIXELS)},
            metadata_errors="replace",
            buffer_size=1 << 17,
        )
    except (av.FFmpegError, OSError) as error:
        raise InvalidError(
            "This is not a video that can be read. Send the video itself (MP4, MOV, MKV, WebM, AVI, MPEG-TS, GIF, "
            "...), not a playlist, page or archive. An MP4 whose recording or copy was cut short may lack its index."
        ) from error
    return container


def video_tracks(container: InputContainer) -> list[VideoStream]:
    """The tracks that hold video, in the file's order. Cover art is not one."""
    return [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]


def main_stream(container: InputContainer, track: int | None = None) -> VideoStream:
    """Video track number `track`, from 1. By default the one that a player would show: flagged so, or the largest."""
    tracks = video_tracks(container)
    if not tracks:
        held = "audio but no video" if container.streams.audio else "no video"
        raise InvalidError(f"This file has {held}. Send a file with a video track.")
    if track is not None:
        if not 1 <= track <= len(tracks):
            held = "only one video track" if len(tracks) == 1 else f"video tracks 1 to {len(tracks)}"
            raise InvalidError(f"track is {track}, but this file has {held}.")
        tracks = [tracks[track - 1]]
    tracks = [stream for stream in tracks if stream.codec_context is not None]
    if not tracks:
        raise InvalidError("This video's codec is not supported. Save it again as H.264, H.265, VP9 or AV1.")
    stream = max(tracks, key=lambda s: (s.frames != 1, bool(s.disposition & Disposition.default), s.width * s.height))
    if stream.width * stream.height > MAX_PIXELS:
        raise TooLargeError(f"The picture is {stream.width}x{stream.height}; the limit is 8K. Scale it down.")
    return stream


def read_packets(container: InputContainer, stream: VideoStream) -> Iterator["av.Packet[VideoStream]"]:
    """The stream's packets in decoding order, without the empty ones that PyAV adds at the end."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except IndexError:  # PyAV trips over streams that appeared after opening, once every packet has been read
        return
