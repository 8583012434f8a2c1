"""A part of a file's sound, encoded as AAC beside a clip's picture."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from typing import Any

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from actiond.video.clock import stamp_of
from actiond.video.track import READ_ERRORS

SAMPLE_RATE = 48_000
SOUND_LEAD_S = 5
"""Sound is read from this long before the start, since not every format seeks exactly."""


class Sound:
    """The first of a file's audio tracks that can be decoded, from the timestamp `start_s`. There may be none."""

    def __init__(self, source: InputContainer, start_s: float, length_s: float, pulse: Callable[[], None]) -> None:
        self._start_s, self._length_s, self._pulse = start_s, length_s, pulse
        self._frames: Iterator[tuple[float, AudioFrame]] = iter(())
        self._stream: Any = None
        self._layout: str | None = None
        self._written = 0
        """In samples."""
        tracks = [track for track in source.streams.audio if track.codec_context is not None]
        for track in sorted(tracks, key=lambda track: not track.disposition & Disposition.default):
            frames = self._decoded(source, track, rewind=len(tracks) > 1)
            if first := next(frames, None):
                self._frames, self._layout = chain([first], frames), first[1].layout.name
                break

    def add_to(self, output: OutputContainer) -> None:
        if self._layout:
            self._output, self._stream = output, output.add_stream("aac", rate=SAMPLE_RATE, layout=self._layout)

    def write_until(self, time_s: float) -> None:
        while self._stream and self._written < time_s * SAMPLE_RATE and (timed := next(self._frames, None)):
            self._write(*timed)

    def finish(self) -> None:
        if self._stream:
            self.write_until(self._length_s)
            self._output.mux(self._stream.encode())

    def _write(self, time_s: float, frame: AudioFrame) -> None:
        """Trimmed to the clip, and with silence for any gap before it, so that it stays in step with the picture."""
        samples: Any = frame.to_ndarray()
        first = round(time_s * SAMPLE_RATE)
        is_in_step = self._written and abs(first - self._written) < SAMPLE_RATE // 20
        late = 0 if is_in_step else first - self._written
        samples = np.pad(samples, ((0, 0), (late, 0))) if late > 0 else samples[:, -late:]
        samples = samples[:, : max(round(self._length_s * SAMPLE_RATE) - self._written, 0)]
        if samples.size:
            piece = AudioFrame.from_ndarray(np.ascontiguousarray(samples), format="fltp", layout=frame.layout.name)
            piece.sample_rate, piece.pts, piece.time_base = SAMPLE_RATE, self._written, Fraction(1, SAMPLE_RATE)
            self._written += piece.samples
            self._output.mux(self._stream.encode(piece))

    def _decoded(
        self, source: InputContainer, track: AudioStream, *, rewind: bool
    ) -> Iterator[tuple[float, AudioFrame]]:
        """As mono or stereo at `SAMPLE_RATE`, with times from the start."""
        seek_s = self._start_s - SOUND_LEAD_S
        if rewind or seek_s > (source.start_time or 0) / av.time_base:
            with suppress(*READ_ERRORS):
                source.seek(round(max(seek_s, 0) * av.time_base))
        layout = "mono" if track.codec_context.layout.nb_channels == 1 else "stereo"
        resampler = av.AudioResampler("fltp", layout, SAMPLE_RATE)
        with suppress(*READ_ERRORS):
            for packet in source.demux(track):
                self._pulse()
                if (stamp_of(packet) or 0) > self._start_s + self._length_s:
                    return
                with suppress(av.FFmpegError, ValueError):  # damage, or a format that changes midway
                    frames = [each for frame in packet.decode() for each in resampler.resample(frame)]
                    timed = [(frame.time - self._start_s, frame) for frame in frames if frame.time is not None]
                    yield from ((time_s, frame) for time_s, frame in timed if time_s > -1)
