"""The cameras that users have added, and what their workers say about them."""

import re
import time
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints
from ulid import ULID

from actiond.core.errors import BusyError, InvalidError, NotFoundError
from actiond.core.labels import same_key
from actiond.live.zones import Rules
from actiond.models.cards import Card
from actiond.network.links import HTTP, RTSP, Address, Link
from actiond.schema.messages import LivePrediction, State
from actiond.schema.options import Labels, Options, RegionField
from actiond.schema.results import Documented
from actiond.schema.video import VideoInfo
from actiond.storage.broker import Broker
from actiond.storage.store import Store

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
MAX_CAMERAS = 4096
STATUS_TTL_S = 8
REREAD_S = 60


class Watch(Options):
    """What to do with a camera's video."""

    webhook_url: str | None = Field(None, max_length=8192, repr=False)
    alert_on: Labels | None = None
    """The labels that raise events; by default, all."""
    min_duration_s: float = Field(Rules.min_duration_s, ge=0, le=86400)
    """How long an action must go on before its event starts."""
    cooldown_s: float = Field(Rules.cooldown_s, ge=0, le=86400)
    """How long after an event's end the same label stays quiet."""
    zones: dict[Annotated[str, StringConstraints(pattern=r"^[\w -]{1,64}$")], RegionField] = Field({}, max_length=8)
    """Named regions, each scored apart, instead of `region`."""


class CameraSettings(Watch, Link):
    def check_alerts(self, card: Card) -> None:
        known = {same_key(label) for label in self.labels or card.labels}
        if unknown := [label for label in self.alert_on or () if same_key(label) not in known]:
            raise InvalidError(
                f"alert_on names {unknown[0]!r}, which this camera would never say. "
                f"Add it to labels, or choose from GET /models/{card.name}."
            )


class StoredCamera(BaseModel):
    format: Literal[1] = 1
    name: str
    settings: CameraSettings


class CameraStatus(Documented):
    state: State = "connecting"
    detail: str | None = None
    """Why the camera is offline."""
    lag_ms: int | None = None
    prediction: LivePrediction | None = None
    zone_predictions: dict[str, LivePrediction] = {}
    active: list[str] = []
    """The labels of the events that are open now."""
    video: VideoInfo | None = None
    advice: str | None = None


class Camera(CameraStatus, Watch):
    """A camera as it is shown: its URLs have no login and no query."""

    name: str
    url: str


class Cameras:
    def __init__(self, store: Store, broker: Broker) -> None:
        self._store, self._broker = store, broker
        self._all: dict[str, CameraSettings] = {}
        self._revision: bytes | None = None
        self._read_at = 0.0

    async def all(self) -> dict[str, CameraSettings]:
        """Every camera. The store is read again only when the broker says that something changed."""
        revision = await self._broker.get("cameras:revision") or await self._touch()
        if revision != self._revision or time.monotonic() - self._read_at > REREAD_S:
            names = await self._store.names("cameras")
            stored = [await self._store.read(f"cameras/{name}", StoredCamera) for name in names]
            self._all = {camera.name: camera.settings for camera in stored if camera}
            self._revision, self._read_at = revision, time.monotonic()
        return self._all

    async def get(self, name: str) -> CameraSettings:
        stored = await self._store.read(f"cameras/{name}.json", StoredCamera) if re.fullmatch(NAME, name) else None
        if stored is None:
            raise NotFoundError("There is no such camera. Add it with PUT /cameras/{name}; GET /cameras lists them.")
        return stored.settings

    async def put(self, name: str, settings: CameraSettings) -> bool:
        """Add or replace a camera, and say whether it is new."""
        if not re.fullmatch(NAME, name):
            raise InvalidError("A camera's name is up to 64 letters, digits, - and _.")
        names = await self._store.names("cameras")
        new = f"{name}.json" not in names
        if new and len(names) >= MAX_CAMERAS:
            raise BusyError(f"There are {MAX_CAMERAS} cameras already. Remove one first.")
        await self._store.put(f"cameras/{name}.json", StoredCamera(name=name, settings=settings))
        await self._touch()
        return new

    async def remove(self, name: str) -> None:
        await self.get(name)
        await self._store.delete(f"cameras/{name}.json")
        await self._touch()

    async def report(self, name: str, status: CameraStatus) -> None:
        await self._broker.set(f"camera:{name}:status", status.model_dump_json().encode(), STATUS_TTL_S)

    async def statuses(self, names: list[str]) -> list[CameraStatus]:
        """A camera that no worker has spoken for is `connecting`."""
        reports = await self._broker.get_many([f"camera:{name}:status" for name in names])
        return [CameraStatus.model_validate_json(report or "{}") for report in reports]

    async def show(self, cameras: dict[str, CameraSettings]) -> list[Camera]:
        shown = []
        for (name, settings), status in zip(cameras.items(), await self.statuses(list(cameras)), strict=True):
            watch = settings.model_dump(include=set(Watch.model_fields))
            watch["webhook_url"] = settings.webhook_url and str(Address.parse(settings.webhook_url, HTTP))
            shown.append(Camera(name=name, url=str(settings.address(RTSP)), **watch, **dict(status)))
        return shown

    async def _touch(self) -> bytes:
        revision = str(ULID()).encode()
        await self._broker.set("cameras:revision", revision, 86400)
        return revision


def channel_of(name: str) -> str:
    return f"camera:{name}"


def snapshot_key(name: str) -> str:
    return f"camera:{name}:snapshot"
