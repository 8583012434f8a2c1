"""What a user says about a camera."""

from typing import Annotated, Any

from pydantic import Discriminator, Field, StringConstraints, Tag

from actiond.core.errors import InvalidError
from actiond.core.labels import MAX_LABELS, distinct, same_key
from actiond.live.rules import Rules, unknown
from actiond.live.shapes import Shape
from actiond.models.cards import Card
from actiond.network.links import Link
from actiond.recognition.segments import MIN_LENGTH_S
from actiond.schema.options import Label, Labels, Options


def _kind_of(value: Any) -> str:
    return "by label" if isinstance(value, dict) else "seconds"


_Seconds = Annotated[float, Field(ge=0, le=86400)]
_ByLabel = Annotated[dict[Label, _Seconds], Field(max_length=MAX_LABELS)]
Durations = Annotated[
    Annotated[_Seconds, Tag("seconds")] | Annotated[_ByLabel, Tag("by label")], Discriminator(_kind_of)
]


class Watch(Options):
    """What to do with a camera's video."""

    webhook_url: str | None = Field(None, max_length=8192, repr=False)
    notify: bool = True
    """Send its events to `ACTIOND_NOTIFY_URLS`."""
    armed: bool = True
    """A disarmed camera is still watched, and raises no action events."""
    alert_on: Labels | None = None
    """The labels that raise events; by default, all."""
    min_duration_s: Durations = MIN_LENGTH_S
    """How long an action must go on before its event starts: a number, or an object by label."""
    cooldown_s: Durations = 0.0
    """How long after an event's end the same label stays quiet: a number, or an object by label."""
    zones: dict[Annotated[str, StringConstraints(pattern=r"^[\w -]{1,64}$")], Shape] = Field({}, max_length=8)
    """Named parts of the picture, instead of `region`: `[x0, y0, x1, y1]`, or a polygon as a list of `[x, y]`."""

    def rules(self) -> Rules:
        return Rules(self.alert_on, self.min_duration_s, self.cooldown_s, self.armed)


class WatchChanges(Watch):
    """Any of a camera's settings. Its stored login is kept only while its URL stays on the same host and port."""

    url: str | None = Field(None, max_length=8192, repr=False)
    username: str | None = Field(None, max_length=256, repr=False)
    password: str | None = Field(None, max_length=256, repr=False)
    verify_tls: bool = True


class CameraSettings(Watch, Link):
    def link(self) -> Link:
        return Link(**self.model_dump(include=set(Link.model_fields)))

    def changed(self, changes: WatchChanges) -> "CameraSettings":
        given = {name: getattr(changes, name) for name in changes.model_fields_set - {"url"}}
        link = self.link() if changes.url is None else self.link().moved_to(changes.url)
        return self.model_copy(update=dict(link) | given)

    def renaming(self, old: str, new: str) -> "CameraSettings":
        """With a label's new name in its rules. If that has a duration already, it keeps it."""

        def renamed(label: str) -> str:
            return new if same_key(label) == same_key(old) else label

        changes: dict[str, Any] = {"alert_on": self.alert_on and distinct(list(map(renamed, self.alert_on)))}
        for rule in ("min_duration_s", "cooldown_s"):
            if isinstance(durations := getattr(self, rule), dict):
                others = {label: seconds for label, seconds in durations.items() if renamed(label) == label}
                changes[rule] = {renamed(label): seconds for label, seconds in durations.items()} | others
        return self.model_copy(update=changes)

    def check_alerts(self, card: Card) -> None:
        for rule, named in self.rules().named_labels().items():
            if strangers := unknown(named, self.labels or card.labels):
                raise InvalidError(
                    f"{rule} names {strangers[0]!r}, which this camera would never say. "
                    f"Add it to labels, or choose from GET /models/{card.name}."
                )
