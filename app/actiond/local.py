"""actiond from Python, with no server.

The work is done in one child process, which keeps the models loaded until Python exits. In the caller's own process
it would need the event loop, which a notebook is using, and each decoder process would run the caller's script again.
"""

import atexit
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from actiond.core.environment import read_settings
from actiond.core.errors import ActiondError, UnavailableError
from actiond.core.settings import Settings
from actiond.network.links import Link
from actiond.schema.library import Hits, LocalSearch
from actiond.schema.options import ClassifyOptions, parse
from actiond.schema.results import Result

__all__ = ["ActiondError", "Hits", "Result", "classify", "search"]

EXIT_PATIENCE_S = 5


def classify(path_or_url: str | os.PathLike[str], *, no_cache: bool = False, **options: Any) -> Result:
    """Name the action in a video file, or at an `http(s)` or `rtsp(s)` URL.

    The options are those of `POST /classify`, such as `model`, `labels`, `timeline`, `top_k`, `region`, `start_s` and
    `duration_s`, and for a URL `username`, `password` and `verify_tls`. Bad input raises `ActiondError`.
    """
    source: Path | Link
    located: Path | Link
    if isinstance(path_or_url, str) and "://" in path_or_url:
        login = {name: options.pop(name) for name in Link.model_fields if name in options}
        source = located = parse(Link, login | {"url": path_or_url})
    else:
        source = Path(path_or_url)
        located = source.expanduser().absolute()  # the engine does not follow us into another folder
    settings = read_settings()
    result: Result = _engine.call(
        settings,
        "actiond.worker.sources:classify_source",
        source=located,
        options=parse(ClassifyOptions, options),
        cache_dir=settings.cache_dir,
        fresh=no_cache,
    )
    result.source = source_name(source)
    return result


def search(text: str | None = None, **options: Any) -> Hits:
    """Find moments in indexed videos and cameras' events, by a text in any language or by `like=` a clip or a photo.

    The options are those of `GET /search`: `top_k`, `min_confidence`, `video`, `folder`, `camera`, `since` and `until`.
    """
    if "video" in options:
        options["in_video"] = options.pop("video")
    wanted = parse(LocalSearch, options | {"text": text}).located()
    hits: Hits = _engine.call(read_settings(), "actiond.worker.searches:search_here", wanted=wanted)
    return hits


def source_name(source: Path | Link) -> str:
    """What results call a video: printable, and without a URL's secrets."""
    if isinstance(source, Link):
        return str(source.address())
    return os.fsencode(source).decode(errors="replace")


class _EngineProcess:
    """The child process: started at the first call, and again if it died or the settings changed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._settings: Settings | None = None

    def call(self, settings: Settings, function: str, **arguments: object) -> Any:
        """Await `function(runner, **arguments)` there. It is named as `module:function`, so as not to import it."""
        with self._lock:
            if self._process is None or self._process.poll() is not None or settings != self._settings:
                self.stop()
                self._start(settings)
            return self._ask((function, arguments))

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        self._connection.close()
        if process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(EXIT_PATIENCE_S)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def leave_to_parent(self) -> None:
        """After a fork, the line and the process belong to the parent alone."""
        if self._process:
            self._connection.close()
        self._lock, self._process = threading.Lock(), None

    def _start(self, settings: Settings) -> None:
        self._connection, theirs = Pipe()
        search_path = os.pathsep.join(os.fspath(folder) for folder in sys.path if folder)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", "from actiond.worker.calls import main; main()", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": search_path},
                start_new_session=True,  # a notebook's interrupt goes to its whole group, even between calls
            )
        self._settings = None
        self._ask(settings)
        self._settings = settings

    def _ask(self, message: object) -> Any:
        try:
            self._connection.send(message)
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            self.stop()
            raise UnavailableError("actiond's process ended. See its stderr, or check for lack of memory.") from None
        except BaseException:  # Ctrl-C: stop the work, whose answer the next call would take for its own
            self.stop()
            raise
        if isinstance(answer, ActiondError):
            raise answer
        return answer


_engine = _EngineProcess()
atexit.register(_engine.stop)
os.register_at_fork(after_in_child=_engine.leave_to_parent)
