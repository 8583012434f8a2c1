"""The cameras that users have added, and what their workers say about them."""

import re
from typing import Annotated

from pydantic import Field, StringConstraints
from sqlalchemy import delete, func, select, update
from ulid import ULID

from actiond.core.errors import BusyError, ConflictError, InvalidError, NotFoundError
from actiond.core.labels import same_key
from actiond.live.zones import Rules
from actiond.models.cards import Card
from actiond.network.links import HTTP, Address, Link
from actiond.schema.messages import LivePrediction, State
from actiond.schema.options import Labels, Options, RegionField
from actiond.schema.results import Documented
from actiond.schema.video import VideoInfo
from actiond.storage.broker import Broker
from actiond.storage.database import Database, parse_record
from actiond.storage.tables.cameras import cameras

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
MAX_CAMERAS = 4096
STATUS_TTL_S = 8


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


class CameraStatus(Documented):
    state: State = "connecting"
    detail: str | None = None
    """Why the camera is offline, or why its events cannot be recorded."""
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
    def __init__(self, database: Database, broker: Broker) -> None:
        self._database, self._broker = database, broker
        self._all: dict[str, CameraSettings] = {}
        self._revisions: set[str] = set()

    async def all(self) -> dict[str, CameraSettings]:
        """Every camera that can be read. Their settings are read again only when one has changed."""
        if set((await self._database.execute(select(cameras.c.revision))).scalars()) != self._revisions:
            rows = (await self._database.execute(select(cameras).order_by(cameras.c.name))).all()
            parsed = {row.name: parse_record(CameraSettings, row.settings, f"camera {row.name}") for row in rows}
            self._all = {name: settings for name, settings in parsed.items() if settings}
            self._revisions = {row.revision for row in rows}
        return self._all

    async def get(self, name: str) -> CameraSettings:
        stored = (await self._database.execute(select(cameras.c.settings).where(cameras.c.name == name))).scalar()
        if stored is None:
            raise _no_such_camera()
        if settings := parse_record(CameraSettings, stored, f"camera {name}"):
            return settings
        raise ConflictError("This camera's stored settings cannot be read. Replace them with PUT, or DELETE it.")

    async def put(self, name: str, settings: CameraSettings) -> bool:
        """Add or replace a camera, and say whether it is new."""
        if not re.fullmatch(NAME, name):
            raise InvalidError("A camera's name is up to 64 letters, digits, - and _.")
        values = {"settings": settings.model_dump_json(), "revision": str(ULID())}
        async with self._database.transaction() as transaction:
            if (await transaction.execute(update(cameras).where(cameras.c.name == name).values(values))).rowcount:
                return False
            if (await transaction.execute(select(func.count()).select_from(cameras))).scalar_one() >= MAX_CAMERAS:
                raise BusyError(f"There are {MAX_CAMERAS} cameras already. Remove one first.")
            insert = transaction.insert(cameras).values(name=name, **values)
            await transaction.execute(insert.on_conflict_do_update(index_elements=["name"], set_=values))
        return True

    async def remove(self, name: str) -> None:
        if not (await self._database.execute(delete(cameras).where(cameras.c.name == name))).rowcount:
            raise _no_such_camera()

    async def report(self, name: str, status: CameraStatus) -> None:
        await self._broker.set(f"camera:{name}:status", status.model_dump_json().encode(), STATUS_TTL_S)

    async def statuses(self, names: list[str]) -> list[CameraStatus]:
        """A camera that no worker has spoken for is `connecting`."""
        reports = await self._broker.get_many([f"camera:{name}:status" for name in names])
        return [CameraStatus.model_validate_json(report or "{}") for report in reports]

    async def show(self, chosen: dict[str, CameraSettings]) -> list[Camera]:
        shown = []
        for (name, settings), status in zip(chosen.items(), await self.statuses(list(chosen)), strict=True):
            watch = settings.model_dump(include=set(Watch.model_fields))
            watch["webhook_url"] = settings.webhook_url and str(Address.parse(settings.webhook_url, HTTP))
            shown.append(Camera(name=name, url=str(settings.address()), **watch, **dict(status)))
        return shown


def _no_such_camera() -> NotFoundError:
    return NotFoundError("There is no such camera. Add it with PUT /cameras/{name}; GET /cameras lists them.")


def channel_of(name: str) -> str:
    return f"camera:{name}"


def snapshot_key(name: str) -> str:
    return f"camera:{name}:snapshot"
