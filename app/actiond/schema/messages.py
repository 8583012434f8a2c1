"""What a live client is told."""

from typing import Literal

from actiond.schema.results import Answer, Box, Documented, left_out_if_none

State = Literal["connecting", "online", "behind", "offline"]
Phase = Literal["start", "end", "offline", "online", "behind", "caught_up", "impaired", "restored"]


class LivePrediction(Answer):
    type: Literal["prediction"] = "prediction"
    start_s: float
    end_s: float
    lag_ms: int
    """From the arrival of the window's last frame to this prediction."""
    zone: str | None = left_out_if_none()


class LiveEvent(Documented):
    type: Literal["event"] = "event"
    phase: Phase
    label: str | None = None
    score: float | None = None
    confidence: float | None = left_out_if_none()
    box: Box | None = left_out_if_none()
    """Where it happened, on a fixed camera: `x0, y0, x1, y1` as fractions."""
    at_s: float | None = None
    """Seconds since the stream was opened."""
    duration_s: float | None = left_out_if_none()
    zone: str | None = left_out_if_none()


class Status(Documented):
    type: Literal["status"] = "status"
    state: State
    detail: str | None = left_out_if_none()


class Failure(Documented):
    type: Literal["error"] = "error"
    detail: str
