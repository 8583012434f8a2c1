"""Cameras and their events on MQTT, with Home Assistant discovery. One worker holds the connection."""

import asyncio
import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress

import aiomqtt

from actiond.core.concurrency import race
from actiond.core.errors import UnavailableError
from actiond.core.labels import same_key
from actiond.live.camera_settings import CameraSettings
from actiond.live.cameras import CameraStatus
from actiond.network.links import Address
from actiond.network.tls import tls_context
from actiond.notify.sender import POLL_S
from actiond.services import Services

STATUS = "actiond/status"
DISCOVERY = "homeassistant/binary_sensor/actiond"
STATES_EVERY_S = 0.5
MOST_SENSORS = 50
"""A camera that alerts on more labels than this gets one sensor for any action."""


class Bridge:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def run(self) -> None:
        """Stay connected until something fails; the caller tries again."""
        url = self._services.settings.mqtt_url
        address = Address.parse(url.get_secret_value() if url else "", ("mqtt", "mqtts"))
        username, password = next(iter(address.logins), (None, None))
        client = aiomqtt.Client(
            address.host,
            address.port,
            username=username,
            password=password,
            tls_context=tls_context(True) if address.scheme == "mqtts" else None,
            will=aiomqtt.Will(STATUS, "offline", qos=1, retain=True),
            keepalive=10,
        )
        retained: dict[str, str] = {}

        async def learn() -> None:
            """Keep up with what the broker holds: stale sensors, or the will of the worker before this one."""
            await client.subscribe([(f"{DISCOVERY}/+/config", 1), (STATUS, 1)])
            async for message in client.messages:
                retained[message.topic.value] = message.payload.decode(errors="replace")

        try:
            async with client:
                try:
                    await race(learn(), self._publish_states(client, retained), self._publish_events(client))
                finally:
                    with suppress(aiomqtt.MqttError):  # a clean goodbye does not fire the will
                        await client.publish(STATUS, "offline", qos=1, retain=True, timeout=1)
        except aiomqtt.MqttError as error:
            raise UnavailableError(f"The MQTT broker at {address.authority} cannot be used: {error}") from None

    async def _publish_states(self, client: aiomqtt.Client, retained: dict[str, str]) -> None:
        """While Redis or the database is away, the states stay as they were."""
        while True:
            with suppress(UnavailableError):
                wanted = await self._topics()
                for topic, payload in (dict.fromkeys(retained, "") | wanted).items():
                    if retained.get(topic) != payload:
                        await client.publish(topic, payload, qos=1, retain=True)
                        retained[topic] = payload
                    if not payload:
                        del retained[topic]
            await asyncio.sleep(STATES_EVERY_S)

    async def _publish_events(self, client: aiomqtt.Client) -> None:
        """In order, and with no pauses between attempts: there is one destination, and reconnecting is the retry."""
        outbox = self._services.events.mqtt_outbox
        while True:
            with suppress(UnavailableError):
                for message in await outbox.due():
                    await client.publish(message.destination, message.body, qos=1)
                    await outbox.remove(message)
            await asyncio.sleep(POLL_S)

    async def _topics(self) -> dict[str, str]:
        """Every retained topic as it should be now."""
        cameras = await self._services.cameras.all()
        topics = {STATUS: "online"}
        for (name, settings), status in zip(
            cameras.items(), await self._services.cameras.statuses(list(cameras)), strict=True
        ):
            topics |= camera_topics(name, await self._sensor_labels(settings), status)
        return topics

    async def _sensor_labels(self, settings: CameraSettings) -> Sequence[str]:
        if labels := settings.alert_on or settings.labels:
            return labels
        card = await self._services.catalog.find(settings.model)
        return card.labels if card else ()


def camera_topics(camera: str, labels: Sequence[str], status: CameraStatus) -> dict[str, str]:
    availability, active = f"actiond/{camera}/availability", {same_key(label) for label in status.active}
    topics = {availability: "online" if status.state in ("online", "behind") else "offline"}
    sensors = {label: same_key(label) in active for label in labels}
    for label, on in (sensors if len(sensors) <= MOST_SENSORS else {"any action": bool(active)}).items():
        slug = _slug(label)
        state = f"actiond/{camera}/{slug}/state"
        config = {
            "name": label,
            "unique_id": f"actiond-{camera}-{slug}",
            "state_topic": state,
            "availability": [{"topic": STATUS}, {"topic": availability}],
            "availability_mode": "all",
            "device": {"identifiers": [f"actiond-{camera}"], "name": camera, "manufacturer": "actiond"},
        }
        topics |= {f"{DISCOVERY}/{camera}-{slug}/config": json.dumps(config), state: "ON" if on else "OFF"}
    return topics


def _slug(label: str) -> str:
    """A topic level for any label. If letters had to go, a hash keeps different labels apart."""
    key = same_key(label)
    slug = re.sub("[^a-z0-9]+", "_", key)[:60]
    return slug if slug == key.replace(" ", "_") else f"{slug}_{hashlib.sha256(key.encode()).hexdigest()[:6]}"
