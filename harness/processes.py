"""Real processes on loopback, for the benchmarks and the tests: actiond, Redis, an RTSP server, MQTT and S3."""

import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import psutil


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout_s=30, what="the condition"):
    """The first truthy value of `condition()`, which may fail to connect in the meantime."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        with suppress(OSError, httpx.TransportError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"Waited {timeout_s} s for {what}")


class Process:
    """A program with its output in `log`, which can be killed and started again."""

    def __init__(self, command, log, *, env=None, port=None, user=None):
        self.command, self.log, self.env, self.port = [str(part) for part in command], log, env, port
        self._user = user
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.env,
                cwd="/" if self._user else self.log.parent,
                user=self._user,
            )
        if self.port:
            wait_for(self._listening, 120, f"{self.command[0]} to listen")

    def _listening(self):
        assert self.popen.poll() is None, self.log.read_text()
        socket.create_connection(("127.0.0.1", self.port), 1).close()
        return True

    def signal(self, number):
        self.popen.send_signal(number)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        self.signal(signal.SIGCONT)
        self.popen.terminate()
        try:
            self.popen.wait(30)
        finally:
            self.kill()

    @contextmanager
    def frozen(self):
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)

    @contextmanager
    def unable_to_write(self):
        """Every write to a file fails, as on a full disk. Unlike a small file system, this needs no privilege."""
        process = psutil.Process(self.popen.pid)
        soft, hard = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (0, hard))
        try:
            yield
        finally:
            for member in self.family():  # those that started meanwhile inherited the limit
                with suppress(psutil.NoSuchProcess):
                    member.rlimit(psutil.RLIMIT_FSIZE, (soft, hard))

    def family(self):
        parent = psutil.Process(self.popen.pid)
        return [parent, *parent.children(recursive=True)]

    def total(self, measure):
        """The sum of `measure` over the process and its descendants."""
        values = []
        for member in self.family():
            with suppress(psutil.Error):
                values.append(measure(member))
        return sum(values)

    def cpu_s(self):
        return self.total(lambda member: sum(member.cpu_times()[:4]))

    def megabytes(self, kind="rss"):
        """`rss` counts shared pages once per process, and `pss` once in all."""
        return self.total(lambda member: getattr(member.memory_full_info(), kind)) / 1e6

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
