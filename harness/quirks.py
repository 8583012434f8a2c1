"""Cameras with the habits of real ones: Digest logins, slow answers, scrambled video, MJPEG and FLV over HTTP."""

import base64
import hashlib
import io
import itertools
import random
import re
import socketserver
import struct
import threading
import time
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list

import av

from harness.drawing import jpeg, picture
from harness.mocks import Served

FPS = 10


def encoded(seconds, *, codec="libx264", keyframes_s=1, scene=picture, **options):
    """The Annex B packets of a drawn video, in decoding order."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = scene(0).shape[:2]
    encoder.pix_fmt, encoder.framerate, encoder.time_base = "yuv420p", FPS, Fraction(1, FPS)
    settings = {"g": str(round(keyframes_s * FPS)), "bf": "0", "sc_threshold": "0", "preset": "veryfast"}
    encoder.options = settings | ({"x265-params": "log-level=none"} if codec == "libx265" else {}) | options
    packets = []
    for number in range(round(seconds * FPS)):
        frame = av.VideoFrame.from_ndarray(scene(number / FPS))
        frame.pts = number
        packets += encoder.encode(frame)
    return packets + encoder.encode(None)


def units_of(packet):
    return [unit.rstrip(b"\0") for unit in bytes(packet).split(b"\0\0\1")[1:]]


def without_parameters(units):
    return [unit for unit in units if unit[0] & 31 not in (7, 8)]


def sdp_line(keyframe):
    """Gives a keyframe's SPS and PPS to whoever connects."""
    return f"a=fmtp:96 sprop-parameter-sets={','.join(base64.b64encode(unit).decode() for unit in keyframe[:2])}\r\n"


def scrambled(units, seed=0):
    """What an encrypting camera sends: each picture's unit keeps its first bytes, and the rest is noise."""
    noise = random.Random(seed)
    return [
        unit[:4] + noise.randbytes(len(unit)).replace(b"\0", b"\1") if unit[0] & 31 in (1, 5) else unit
        for unit in units
    ]


class Doorman:
    """Checks logins by the RFCs, and counts the failed ones as a camera does. `offers` are Basic, MD5 or SHA-256."""

    def __init__(self, *offers, password="secret", accepts=None):
        self.offers, self.password, self.accepts = offers, password, accepts or offers
        self.nonce, self.failures, self.seen = "first", 0, []

    def challenges(self, method, target, authorization):
        """Nothing if the request may pass."""
        verdict = self._judge(method, target, authorization) if authorization else "anonymous"
        self.failures += verdict == "wrong"
        if verdict == "right" or not self.offers:
            return []
        stale = ", stale=true" if verdict == "stale" else ""
        digest = f'Digest realm="a, camera", nonce="{self.nonce}", qop="auth"{stale}, algorithm='
        return ['Basic realm="camera"' if offer == "Basic" else digest + offer for offer in self.offers]

    def _judge(self, method, target, authorization):
        scheme, _, rest = authorization.partition(" ")
        self.seen.append(scheme)
        if scheme == "Basic":
            right = "Basic" in self.accepts and base64.b64decode(rest).decode() == f"viewer:{self.password}"
            return "right" if right else "wrong"
        given = parse_keqv_list(parse_http_list(rest))

        def digest(*parts):
            return hashlib.new(given["algorithm"].replace("-", ""), ":".join(parts).encode()).hexdigest()

        secret, request = digest("viewer", "a, camera", self.password), digest(method, target)
        expected = digest(secret, given["nonce"], given["nc"], given["cnonce"], "auth", request)
        if given["algorithm"] not in self.accepts or (given["response"], given["uri"]) != (expected, target):
            return "wrong"
        return "right" if given["nonce"] == self.nonce else "stale"


class RtspCamera(Served, socketserver.ThreadingTCPServer):
    """Plays `frames`, each a list of H.264 units, `speed` times as fast as their timestamps say; then hangs up.

    `refusals` and `delays_s` are by method. With `hangs_up`, it closes the connection after each refused login.
    """

    daemon_threads = True

    def __init__(self, frames, *, doorman=None, speed=10, refusals=(), delays_s=(), hangs_up=False, sdp=""):
        self.frames, self.doorman, self.speed, self.hangs_up = frames, doorman or Doorman(), speed, hangs_up
        self.refusals, self.delays_s, self.sdp, self.answered = dict(refusals), dict(delays_s), sdp, []
        super().__init__(("127.0.0.1", 0), _RtspSession)
        self.url = f"rtsp://127.0.0.1:{self.server_address[1]}/stream"


class _RtspSession(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError, ValueError):
            while request := self._read():
                if not self._answer(*request):
                    return

    def _read(self):
        while self.rfile.peek(1)[:1] == b"$":
            self.rfile.read(int.from_bytes(self.rfile.read(4)[2:]))
        lines = [line.decode().strip() for line in itertools.takewhile(bytes.strip, self.rfile)]
        return lines and (*lines[0].split()[:2], dict(line.split(": ", 1) for line in lines[1:]))

    def _answer(self, method, target, headers):
        camera, body = self.server, ""
        time.sleep(camera.delays_s.get(method, 0))
        asked = [] if method == "OPTIONS" else camera.doorman.challenges(method, target, headers.get("Authorization"))
        status = 401 if asked else camera.refusals.get(method, 200)
        lines = [f"RTSP/1.0 {status} Reason", f"CSeq: {headers['CSeq']}", "Public: GET_PARAMETER"]
        lines += [f"WWW-Authenticate: {challenge}" for challenge in asked]
        if (method, status) == ("DESCRIBE", 200):
            body = f"v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n{camera.sdp}a=control:track\r\n"
            lines += [f"Content-Base: {camera.url}/", f"Content-Length: {len(body)}"]
        if (method, status) == ("SETUP", 200):
            lines += ["Session: 1;timeout=2", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1"]
        self.wfile.write("\r\n".join([*lines, "", body]).encode())
        camera.answered.append((method, status))
        if (method, status) == ("PLAY", 200):
            threading.Thread(target=self._play, daemon=True).start()
        return not (asked and camera.hangs_up)

    def _play(self):
        sequence = itertools.count()
        with suppress(OSError, ValueError):
            for number, units in enumerate(self.server.frames):
                for unit in units:
                    marked = 96 | (unit is units[-1]) << 7
                    rtp = struct.pack("!BBHII", 0x80, marked, next(sequence) % 65536, number * 90000 // FPS, 1) + unit
                    self.wfile.write(b"$\0" + len(rtp).to_bytes(2) + rtp)
                time.sleep(1 / FPS / self.server.speed)
            self.connection.shutdown(2)


class HttpCamera(Served, ThreadingHTTPServer):
    """A drawn ball at `/mjpeg`, at `/sloppy` (MJPEG with no lengths and the wrong boundary) and at `/flv`.

    `/file.flv` is two seconds of it, sent without a length.
    """

    def __init__(self, doorman=None, tls=None, scene=picture):
        """`scene` draws the MJPEG, and may be changed. While it is None, the camera hangs up on everyone."""
        self.doorman = doorman or Doorman()
        self.scene = scene
        self.connections = 0
        super().__init__(("127.0.0.1", 0), _HttpStream)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"


class _HttpStream(BaseHTTPRequestHandler):
    def do_GET(self):
        asked = self.server.doorman.challenges("GET", self.path, self.headers["authorization"])
        name = re.match(r"/([\w.]*)", self.path)[1]
        self.send_response(401 if asked else 200)
        for challenge in asked:
            self.send_header("www-authenticate", challenge)
        multipart = "multipart/x-mixed-replace; boundary=frame"
        self.send_header("content-type", "application/octet-stream" if "flv" in name else multipart)
        self.end_headers()
        with suppress(OSError, av.FFmpegError):
            if asked:
                return
            if name == "file.flv":
                self.wfile.write(_write_flv(io.BytesIO(), (n / FPS for n in range(2 * FPS))).getvalue())
            elif name == "flv":
                _write_flv(self.wfile, _ticking())
            else:
                self._write_mjpeg(sloppy=name == "sloppy")

    def _write_mjpeg(self, *, sloppy):
        self.server.connections += 1
        for time_s in _ticking():
            if (scene := self.server.scene) is None:
                return
            data = jpeg(scene(time_s))
            headers = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}"
            self.wfile.write(f"{'----other' if sloppy else headers}\r\n\r\n".encode() + data + b"\r\n")

    def log_message(self, *_):
        pass


def _write_flv(file, times_s):
    with av.open(file, "w", format="flv", options={"flush_packets": "1"}) as container:
        stream = container.add_stream("libx264", rate=FPS, options={"tune": "zerolatency", "g": str(FPS)})
        stream.height, stream.width = picture(0).shape[:2]
        for time_s in times_s:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(time_s))))
    return file


def _ticking():
    started_at = time.monotonic()
    for number in itertools.count():
        time.sleep(max(started_at + number / FPS - time.monotonic(), 0))
        yield number / FPS
