"""Drawn videos and small loopback servers for the tests."""

import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def messages(socket, until, timeout_s=30):
    """Everything that a WebSocket says, up to and including the first message that satisfies `until`."""
    heard = []
    while not heard or not until(heard[-1]):
        assert len(heard) < 4 * timeout_s, heard[-5:]
        heard.append(json.loads(socket.recv(timeout_s)))
    return heard


class Served:
    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Site(Served, ThreadingHTTPServer):
    """`pages` maps a path to bytes, to `(status, headers)`, or to a list of those to give in turn."""

    def __init__(self, host="127.0.0.1"):
        self.pages, self.requests = {}, []
        super().__init__((host, 0), _Page)
        self.url = f"http://{host}:{self.server_port}"

    def received(self, path):
        return [(headers, body) for asked, headers, body in self.requests if asked == path]


class _Page(BaseHTTPRequestHandler):
    def answer(self):
        path = self.path.partition("?")[0]
        self.server.requests.append((path, self.headers, self.rfile.read(int(self.headers.get("content-length", 0)))))
        page = self.server.pages.get(path, (404, {}))
        if isinstance(page, list):
            page = page.pop(0) if len(page) > 1 else page[0]
        (status, headers), body = ((200, {}), page) if isinstance(page, bytes) else (page, b"")
        self.send_response(status)
        for name, value in {"content-length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


class FakeCamera(Served, socketserver.ThreadingTCPServer):
    """Gives every RTSP request the status line and headers in `reply`; or, if that is None, never answers."""

    daemon_threads = True

    def __init__(self, reply, host="127.0.0.1"):
        self.reply, self.heard = reply, []
        super().__init__((host, 0), _Rtsp)
        self.place = f"{host}:{self.server_address[1]}"


class _Rtsp(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            self.server.heard.append(line.decode().strip())
            if line.lower().startswith(b"cseq"):
                sequence = line.decode()
            if line == b"\r\n" and self.server.reply:
                self.wfile.write(f"RTSP/1.0 {self.server.reply}\r\n{sequence}\r\n".encode())
