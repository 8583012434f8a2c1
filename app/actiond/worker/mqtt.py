"""Cameras and their events on MQTT, with Home Assistant discovery. One worker holds the connection."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress

import aiomqtt

from actiond.core.concurrency import patiently, race, surviving
from actiond.core.errors import UnavailableError
from actiond.live.camera_settings import CameraSettings
from actiond.live.rules import unknown
from actiond.network.links import Address
from actiond.network.tls import tls_context
from actiond.notify.home_assistant import ARM_COMMANDS, DISCOVERY, STATUS, Device, picture_behind, picture_topic
from actiond.notify.outbox import Message
from actiond.notify.sender import POLL_S
from actiond.services import Services

STATES_EVERY_S = 0.5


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
            await client.subscribe([(DISCOVERY, 1), (STATUS, 1), (ARM_COMMANDS, 1)])
            async for message in client.messages:
                topic, payload = message.topic.value, message.payload.decode(errors="replace")
                if not message.topic.matches(ARM_COMMANDS):
                    retained[topic] = payload
                elif payload in ("ON", "OFF") and not message.retain:  # a retained one is an old wish
                    await self._arm(topic.split("/")[1], armed=payload == "ON")

        try:
            async with client:
                try:
                    await race(learn(), self._publish_states(client, retained), self._publish_events(client))
                finally:
                    with suppress(aiomqtt.MqttError):  # a clean goodbye does not fire the will
                        await client.publish(STATUS, "offline", qos=1, retain=True, timeout=1)
        except aiomqtt.MqttError as error:
            raise UnavailableError(f"The MQTT broker at {address.authority} cannot be used: {error}") from None

    async def _arm(self, camera: str, *, armed: bool) -> None:
        async def edit(settings: CameraSettings) -> CameraSettings:
            return settings.model_copy(update={"armed": armed})

        with surviving():
            await patiently(lambda: self._services.cameras.change(camera, edit))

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
                        if picture := picture_behind(topic):
                            await client.publish(picture, b"", qos=1, retain=True)
            await asyncio.sleep(STATES_EVERY_S)

    async def _publish_events(self, client: aiomqtt.Client) -> None:
        """In order, and with no pauses between attempts: there is one destination, and reconnecting is the retry."""
        outbox = self._services.events.mqtt_outbox
        while True:
            with suppress(UnavailableError):
                for message in await outbox.due():
                    await self._publish_picture(client, message)
                    await client.publish(message.destination, message.body, qos=1)
                    await outbox.remove(message)
            await asyncio.sleep(POLL_S)

    async def _publish_picture(self, client: aiomqtt.Client, message: Message) -> None:
        """Before its event, so that an automation that the event sets off finds it."""
        event = json.loads(message.body)
        if event.get("snapshot_url") and (picture := await self._services.events.picture(message.id)):
            await client.publish(picture_topic(event["camera"]), picture, qos=1, retain=True)

    async def _topics(self) -> dict[str, str]:
        """Every retained topic as it should be now."""
        cameras = await self._services.cameras.all()
        statuses = await self._services.cameras.statuses(list(cameras))
        topics = {STATUS: "online"}
        for (name, settings), status in zip(cameras.items(), statuses, strict=True):
            active: dict[str | None, list[str]] = {zone: status.zone_active.get(zone, []) for zone in settings.zones}
            active[None] = status.active
            topics |= Device(name, await self._sensor_labels(settings), active, status.is_up, settings.armed).topics()
        return topics

    async def _sensor_labels(self, settings: CameraSettings) -> Sequence[str]:
        if settings.labels:
            return settings.alert_on or settings.labels
        card = await self._services.catalog.find(settings.model)
        if card is None or (settings.alert_on and not unknown(settings.alert_on, card.labels)):
            return settings.alert_on or ()
        return card.labels
