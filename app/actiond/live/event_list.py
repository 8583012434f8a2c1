"""A camera's event as it is stored and shown, and the query for a page of them."""

from datetime import UTC, datetime
from typing import Any, get_args

from pydantic import Field
from sqlalchemy import Select, select, union_all, update
from ulid import ULID

from actiond.core.labels import same_key
from actiond.schema.messages import LiveEvent, Phase
from actiond.schema.pages import Paging
from actiond.schema.results import left_out_if_none
from actiond.storage.database import Transaction, parse_record
from actiond.storage.tables.cameras import events

PHASES: tuple[str, ...] = get_args(Phase)
COUNTERPARTS: dict[Phase, Phase] = {"offline": "online", "behind": "caught_up", "impaired": "restored"}
"""What can be the matter with a camera, and the phase that ends each."""


class Event(LiveEvent):
    id: str = Field(default_factory=lambda: str(ULID()))
    camera: str
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    """When it was raised."""
    closes: str | None = left_out_if_none()
    """The id of the event that this one ends."""
    ended_at: datetime | None = left_out_if_none()
    """When the event that ends this one was raised, once there is one."""
    detail: str | None = left_out_if_none()
    snapshot_url: str | None = left_out_if_none()
    clip_url: str | None = left_out_if_none()
    wrong: bool = False
    """Whether a user has marked it as wrong."""


class EventFilter(Paging):
    camera: str | None = None
    label: str | None = None
    phase: str | None = Field(None, pattern=f"^({'|'.join(PHASES)})$")
    since: datetime | None = None
    """ISO 8601 or Unix seconds; UTC if it has no offset."""
    until: datetime | None = None


def page_query(wanted: EventFilter) -> Select[Any]:
    """The ids and records of a page and one event more, newest first.

    Every index has the phase before the id. So each phase's newest matches are read straight from the index for these
    filters and then merged, which costs the same however many events there are, and however few of them match.
    """
    conditions = []
    if wanted.camera is not None:
        conditions.append(events.c.camera == wanted.camera)
    if wanted.label is not None:
        conditions.append(events.c.label_key == same_key(wanted.label))
    if wanted.since:
        conditions.append(events.c.id >= id_at(wanted.since))
    if upper_bounds := [bound for bound in (wanted.cursor, wanted.until and id_at(wanted.until)) if bound]:
        conditions.append(events.c.id < min(upper_bounds))
    newest = select(events.c.id).where(*conditions).order_by(events.c.id.desc()).limit(wanted.limit + 1)
    phases = [wanted.phase] if wanted.phase else PHASES
    merged = union_all(*(newest.where(events.c.phase == phase).subquery().select() for phase in phases)).subquery()
    ids = select(merged.c.id).order_by(merged.c.id.desc()).limit(wanted.limit + 1)
    return select(*events.c["id", "record"]).where(events.c.id.in_(ids)).order_by(events.c.id.desc())


async def amend(transaction: Transaction, id: str, **changes: Any) -> None:
    """Change a stored event, if it is still kept."""
    stored = select(events.c.record).where(events.c.id == id).with_for_update()
    record = (await transaction.execute(stored)).scalar()
    if record and (event := parse_record(Event, record, f"event {id}")):
        amended = event.model_copy(update=changes).model_dump_json()
        await transaction.execute(update(events).where(events.c.id == id).values(record=amended))


def id_at(moment: datetime) -> str:
    """The time part of the ids made at `moment`."""
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    # Not `ULID.from_timestamp`, which would disturb the order of the ids made in this millisecond.
    return str(ULID.from_int(max(round(seconds * 1000), 0) << 80))[:10]
