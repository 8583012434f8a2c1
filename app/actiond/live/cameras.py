"""The cameras that users have added, and what their workers say about them."""

import re
import zlib
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from sqlalchemy import delete, func, select, update
from ulid import ULID

from actiond.core.errors import BusyError, ConflictError, InvalidError, NotFoundError
from actiond.live.camera_settings import CameraSettings, Watch
from actiond.live.marks import Marks
from actiond.network.links import HTTP, Address, Link
from actiond.schema.messages import LiveEvent, LivePrediction, State
from actiond.schema.results import Documented
from actiond.schema.video import VideoInfo
from actiond.storage.broker import Broker
from actiond.storage.database import Database, parse_record
from actiond.storage.tables.cameras import cameras, wrong_marks

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
MAX_CAMERAS = 4096
STATUS_TTL_S = 8
EVENTS_CHANNEL = "camera-events"


class CameraStatus(Documented):
    state: State = "connecting"
    detail: str | None = None
    """Why the camera is offline, or what else is the matter."""
    lag_ms: int | None = None
    prediction: LivePrediction | None = None
    zone_predictions: dict[str, LivePrediction] = {}
    active: list[str] = []
    """The labels of the events that are open now."""
    zone_active: dict[str, list[str]] = {}
    """The same for each zone that has any."""
    video: VideoInfo | None = None
    advice: str | None = None

    @property
    def is_up(self) -> bool:
        return self.state in ("online", "behind")

    def set_active(self, starts: Collection[LiveEvent]) -> None:
        self.active = sorted({start.label for start in starts if start.label})
        self.zone_active = {}
        for start in starts:
            if start.zone and start.label:
                self.zone_active.setdefault(start.zone, []).append(start.label)


class Camera(CameraStatus, Watch):
    """A camera as it is shown: its URLs have no login and no query."""

    name: str
    url: str
    has_login: bool
    verify_tls: bool


class Cameras:
    def __init__(self, database: Database, broker: Broker) -> None:
        self._database, self._broker = database, broker
        self._all: dict[str, CameraSettings] = {}
        self.revisions: dict[str, str] = {}
        """Of the cameras that `all` last gave. Each is new whenever the camera is saved or its marks change."""

    async def all(self) -> dict[str, CameraSettings]:
        """Every camera that can be read. Their settings are read again only when one has changed."""
        if set((await self._database.execute(select(cameras.c.revision))).scalars()) != set(self.revisions.values()):
            rows = (await self._database.execute(select(cameras).order_by(cameras.c.name))).all()
            parsed = {row.name: parse_record(CameraSettings, row.settings, f"camera {row.name}") for row in rows}
            self._all = {name: settings for name, settings in parsed.items() if settings}
            self.revisions = {row.name: row.revision for row in rows}
        return self._all

    async def get(self, name: str) -> CameraSettings:
        return (await self._read(name))[0]

    async def change(self, name: str, edit: Callable[[CameraSettings], Awaitable[CameraSettings]]) -> CameraSettings:
        """If someone else changes it meanwhile, `edit` is given their version."""
        while True:
            before, revision = await self._read(name)
            settings = await edit(before)
            unchanged = update(cameras).where(cameras.c.name == name, cameras.c.revision == revision)
            if (await self._database.execute(unchanged.values(_row(settings)))).rowcount:
                return settings

    async def put(self, name: str, settings: CameraSettings) -> bool:
        """Add or replace a camera, and say whether it is new."""
        if not re.fullmatch(NAME, name):
            raise InvalidError("A camera's name is up to 64 letters, digits, - and _.")
        values = _row(settings)
        async with self._database.transaction() as transaction:
            if (await transaction.execute(update(cameras).where(cameras.c.name == name).values(values))).rowcount:
                return False
            if (await transaction.execute(select(func.count()).select_from(cameras))).scalar_one() >= MAX_CAMERAS:
                raise BusyError(f"There are {MAX_CAMERAS} cameras already. Remove one first.")
            insert = transaction.insert(cameras).values(name=name, **values)
            await transaction.execute(insert.on_conflict_do_update(index_elements=["name"], set_=values))
        return True

    async def rename_label(self, model: str, old: str, new: str) -> None:
        """Follow a model's renamed label in the rules and marks of its cameras."""

        async def rename(settings: CameraSettings) -> CameraSettings:
            return settings.renaming(old, new)

        for name, settings in (await self.all()).items():
            if settings.model == model:
                await Marks(self._database).rename_label(name, old, new)
                with suppress(NotFoundError):
                    await self.change(name, rename)

    async def remove(self, name: str) -> None:
        async with self._database.transaction() as transaction:
            if not (await transaction.execute(delete(cameras).where(cameras.c.name == name))).rowcount:
                raise _no_such_camera()
            await transaction.execute(delete(wrong_marks).where(wrong_marks.c.camera == name))

    async def report_snapshot(self, name: str, link: Link, jpeg: bytes, ttl_s: float) -> None:
        await self._broker.set(_snapshot_key(name, link), jpeg, ttl_s)

    async def snapshot(self, name: str) -> bytes:
        picture = await self._broker.get(_snapshot_key(name, await self.get(name)))
        (status,) = await self.statuses([name])
        if picture is None or not status.is_up:
            raise NotFoundError("The camera has sent no picture lately. Its `state` and `detail` say why.")
        return picture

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
            address = settings.address()
            link = {"url": str(address), "has_login": bool(address.logins), "verify_tls": settings.verify_tls}
            shown.append(Camera(name=name, **link, **watch, **dict(status)))
        return shown

    async def _read(self, name: str) -> tuple[CameraSettings, str]:
        row = (await self._database.execute(select(cameras).where(cameras.c.name == name))).first()
        if row is None:
            raise _no_such_camera()
        if settings := parse_record(CameraSettings, row.settings, f"camera {name}"):
            return settings, row.revision
        raise ConflictError("This camera's stored settings cannot be read. Replace them with PUT, or DELETE it.")


def _row(settings: CameraSettings) -> dict[str, str]:
    return {"settings": settings.model_dump_json(), "revision": str(ULID())}


def _no_such_camera() -> NotFoundError:
    return NotFoundError("There is no such camera. Add it with PUT /cameras/{name}; GET /cameras lists them.")


def channel_of(name: str) -> str:
    return f"camera:{name}"


def _snapshot_key(name: str, link: Link) -> str:
    """Another camera of the same name has another key."""
    address = link.address()
    return f"camera:{name}:snapshot:{zlib.crc32(f'{address.authority}{address.target}'.encode())}"
