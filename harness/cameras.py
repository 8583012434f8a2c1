"""An RTSP server that plays files as cameras, and an MQTT broker."""

import asyncio
import base64
import hashlib
import socket
import threading
import time
from contextlib import contextmanager, suppress

import aiomqtt
import paho.mqtt.client as mqtt

from harness.data import DATA
from harness.media import CAMERA, CODECS, ffmpeg, fit_into
from harness.processes import Process, free_port, wait_for

FALL = DATA / "falls/fall/Subject3_20.mp4"
STANDING_S = 9
"""How long `fall_video` holds its first picture."""
LYING_S = STANDING_S + 3.25


def fall_video(path):
    """Someone stands, falls, and lies there, as a camera would send it."""
    held = f"tpad=start_mode=clone:start_duration={STANDING_S}:stop_mode=clone:stop_duration=4"
    graph = f"{fit_into(640, 360, 15)},{held}"
    return ffmpeg("-i", FALL, "-vf", graph, *CODECS["h264"], *CAMERA, path)


async def _read_retained(port, topic):
    async with aiomqtt.Client("127.0.0.1", port) as client:
        await client.subscribe(topic)
        with suppress(TimeoutError):
            return (await asyncio.wait_for(anext(client.messages), 0.3)).payload


def retained(broker, topic):
    """The bytes that an MQTT broker keeps for a topic, if any."""
    return asyncio.run(_read_retained(broker.port, topic))


@contextmanager
def subscribed(broker, topic):
    """A list that fills with the arrival times and payloads of a topic's messages."""
    heard, ready = [], threading.Event()
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe(topic, qos=1)
    client.on_subscribe = lambda *_: ready.set()
    client.on_message = lambda _, __, message: heard.append((time.time(), message.payload))
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    try:
        assert ready.wait(30)
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()


def mosquitto(folder):
    port = free_port()
    (folder / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    return Process(["mosquitto", "-c", folder / "mosquitto.conf"], folder / "mosquitto.log", port=port)


class RtspServer(Process):
    """mediamtx. Paths under `secure/` need the user `viewer` and `PASSWORD`."""

    PASSWORD = "p@ssw/rd#5%41"  # mediamtx cannot read a colon in one

    def __init__(self, folder, *, tls=None):
        """`tls` is a certificate and its key, for a second port that speaks rtsps."""

        port, self.tls_port = free_port(), free_port()
        hashed = base64.b64encode(hashlib.sha256(self.PASSWORD.encode()).digest()).decode()
        secure = f"rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{self.tls_port}\n"
        secure = f"{secure}rtspServerCert: {tls[0]}\nrtspServerKey: {tls[1]}" if tls else ""
        (folder / "mediamtx.yml").write_text(f"""
logLevel: warn
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
{secure}
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}, {{action: read, path: "~^open/"}}]}}
  - {{user: viewer, pass: "sha256:{hashed}", permissions: [{{action: read}}]}}
paths:
  all_others:
""")
        self._publishers = {}
        super().__init__(["mediamtx", folder / "mediamtx.yml"], folder / "mediamtx.log", port=port)

    def url(self, path):
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def publish(self, path, video):
        """Play `video` in a loop at its own speed, as a camera at `path`."""
        if previous := self._publishers.get(path):
            previous.kill()
        command = ["ffmpeg", "-v", "error", "-re", "-stream_loop", "-1", "-i", video, "-an", "-c", "copy"]
        command += ["-f", "rtsp", "-rtsp_transport", "tcp", self.url(path)]
        self._publishers[path] = Process(command, self.log.with_name("publishers.log"))
        wait_for(lambda: self._is_live(path), 20, "the stream")
        return self.url(path)

    def _is_live(self, path):

        login = base64.b64encode(f"viewer:{self.PASSWORD}".encode()).decode()
        with socket.create_connection(("127.0.0.1", self.port), 2) as line:
            line.sendall(
                f"DESCRIBE {self.url(path)} RTSP/1.0\r\nCSeq: 1\r\nAuthorization: Basic {login}\r\n\r\n".encode()
            )
            return b" 200 " in line.recv(4096)

    def stop(self):
        for publisher in self._publishers.values():
            publisher.kill()
        super().stop()
