"""An event in words, for a phone."""

from actiond.live.event_list import COUNTERPARTS, Event
from actiond.notify.links import with_public_links
from actiond.notify.phones import Notice

_CONDITIONS = {
    "offline": "is offline",
    "online": "is online again",
    "behind": "is behind, and may miss things",
    "caught_up": "has caught up",
    "impaired": "needs attention",
    "restored": "is in order again",
}


def notice_of(event: Event, public_url: str | None) -> Notice | None:
    """Nobody is disturbed for an action's end. The text has the time, since it may be delivered late."""
    when = f"{event.time.astimezone():%H:%M:%S %Z on %d %B}"
    if event.phase == "end":
        return None
    if event.phase == "start":
        place = f"{event.camera} ({event.zone})" if event.zone else event.camera
        links = with_public_links(event, public_url)
        link = (links.get("clip_url") or links.get("snapshot_url")) if public_url else None
        text = f"{event.label} at {place}, {when}.\n{link or ''}"
        return Notice(title=f"{place}: {event.label}", text=text.strip(), kind="warning", has_picture=True)
    text = f"At {when}. {event.detail or ''}\n{public_url or ''}"
    title = f"{event.camera} {_CONDITIONS[event.phase]}"
    return Notice(title=title, text=text.strip(), kind="failure" if event.phase in COUNTERPARTS else "success")
