"""The retained MQTT topics by which Home Assistant discovers a camera and follows it."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from actiond.core.labels import same_key

STATUS = "actiond/status"
DISCOVERY = "homeassistant/+/actiond/+/config"
ARM_COMMANDS = "actiond/+/armed/set"
MOST_SENSORS = 50
"""A camera that alerts on more labels than this gets one sensor for any action, and one for each zone."""


@dataclass(frozen=True)
class Device:
    camera: str
    labels: Sequence[str]
    active: Mapping[str | None, Sequence[str]]
    """The labels of the open events in every zone; and under None, in the whole picture."""
    is_up: bool
    armed: bool

    def topics(self) -> dict[str, str]:
        """The ids that a label's sensor cannot have are those with capitals."""
        base = f"actiond/{self.camera}"
        topics = {
            f"{base}/availability": "online" if self.is_up else "offline",
            f"{base}/armed": _on_or_off(self.armed),
        }
        topics |= self._entity(
            "switch", "Armed", "Armed", state_topic=f"{base}/armed", command_topic=f"{base}/armed/set"
        )
        picture = picture_topic(self.camera)
        topics |= self._entity("image", "Event", "Last event", image_topic=picture, content_type="image/jpeg")
        for zone, slug in _zone_slugs([zone for zone in self.active if zone is not None]).items():
            topics |= self._sensors(zone, slug)
        return topics | self._sensors(None, None)

    def _sensors(self, zone: str | None, zone_slug: str | None) -> dict[str, str]:
        active = {same_key(label) for label in self.active[zone]}
        states = {label: same_key(label) in active for label in self.labels}
        if len(states) > MOST_SENSORS:
            states = {"any action": bool(active)}
        topics: dict[str, str] = {}
        for label, is_on in states.items():
            id, name, level = _slug(label), label, _slug(label)
            if zone is not None:
                id, name, level = f"{id}-In-{zone_slug}", f"{label} ({zone})", f"{zone_slug}/{level}"
            state = f"actiond/{self.camera}/{level}/state"
            topics |= self._entity("binary_sensor", id, name, state_topic=state)
            topics[state] = _on_or_off(is_on)
        return topics

    def _entity(self, kind: str, id: str, name: str, **fields: str) -> dict[str, str]:
        """Only sensors depend on the camera: one that is offline can still be armed."""
        needs = [STATUS, f"actiond/{self.camera}/availability"] if kind == "binary_sensor" else [STATUS]
        config = {
            "name": name,
            "unique_id": f"actiond-{self.camera}-{id}",
            **fields,
            "availability": [{"topic": topic} for topic in needs],
            "availability_mode": "all",
            "device": {"identifiers": [f"actiond-{self.camera}"], "name": self.camera, "manufacturer": "actiond"},
        }
        return {f"homeassistant/{kind}/actiond/{self.camera}-{id}/config": json.dumps(config)}


def picture_topic(camera: str) -> str:
    return f"actiond/{camera}/picture"


def picture_behind(topic: str) -> str | None:
    """The topic of the picture that a discovery topic announces, if it does."""
    match = re.fullmatch("homeassistant/image/actiond/(.+)-Event/config", topic)
    return picture_topic(match[1]) if match else None


def _on_or_off(is_on: bool) -> str:
    return "ON" if is_on else "OFF"


def _slug(label: str) -> str:
    """A topic level for any label. If letters had to go, a hash keeps different labels apart."""
    key = same_key(label)
    slug = re.sub("[^a-z0-9]+", "_", key)[:60]
    return slug if slug == key.replace(" ", "_") else f"{slug}_{_hash(key)}"


def _zone_slugs(zones: Sequence[str]) -> dict[str, str]:
    """Unlike labels, `Door` and `door` are two zones."""
    slugs = [_slug(zone) for zone in zones]
    return {
        zone: slug if slug and slugs.count(slug) == 1 else f"{slug}_{_hash(zone)}"
        for zone, slug in zip(zones, slugs, strict=True)
    }


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6]
