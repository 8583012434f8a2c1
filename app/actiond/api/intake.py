"""Read a video and its options from multipart, a raw body or JSON. Video goes straight to disk."""

import json
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Request
from pydantic import BaseModel
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect, HTTPConnection

from actiond.core.concurrency import race
from actiond.core.errors import InvalidError, TooLargeError
from actiond.core.labels import tidy
from actiond.jobs.orders import Input
from actiond.jobs.uploads import Upload
from actiond.network.links import Link
from actiond.schema.options import parse
from actiond.services import Services
from actiond.video.keypoints import KeypointClip

Form = TypeVar("Form", bound=BaseModel)
T = TypeVar("T")

MAX_FIELDS_BYTES = 1 << 20
MAX_JSON_BYTES = 16 << 20
MAX_PARTS = 1100
LIST_FIELDS = ("labels", "region")


async def _services(connection: HTTPConnection) -> Services:
    return connection.app.state.services  # type: ignore[no-any-return]


Shared = Annotated[Services, Depends(_services)]


@dataclass(frozen=True)
class Intake(Generic[Form]):
    form: Form
    input: Input
    upload: Upload | None = None


@asynccontextmanager
async def receive(request: Request, services: Services, kind: type[Form]) -> AsyncIterator[Intake[Form]]:
    """An upload lasts until the block ends."""
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    query = request.query_params.multi_items()
    if is_json(request):
        yield await _from_json(services, kind, gather_fields(query) | await read_json(request))
        return
    async with services.uploads.create() as upload:
        upload.expect(int(request.headers.get("content-length", 0)))
        if media_type.lower() == b"multipart/form-data":
            parts = _Parts(upload)
            await parts.read(request, parameters.get(b"boundary", b""))
            fields = gather_fields(query) | gather_fields(parts.fields)
            if parts.filename is None and "url" in fields:
                yield await _from_json(services, kind, fields)
                return
            form, name = parse(kind, fields), parts.filename
        else:
            form, name = parse(kind, gather_fields(query)), None
            async for chunk in request.stream():
                if not upload.size and chunk.startswith((b'{"', b"url=")):
                    raise InvalidError("To name a URL, send JSON with `Content-Type: application/json`.")
                upload.write(chunk)
        upload.finish()
        yield Intake(form, Input(name=name or "upload", digest=upload.digest.hexdigest()), upload)


def is_json(request: Request) -> bool:
    return parse_options_header(request.headers.get("content-type"))[0].lower() == b"application/json"


def gather_fields(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Query or form fields as a mapping. A form's empty field counts as left out."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        name = name.removesuffix("[]")
        if name in LIST_FIELDS:
            fields.setdefault(name, []).append(value)
        elif value and fields.setdefault(name, value) != value:
            raise InvalidError(f"{name[:40]} is given twice with different values. Give it once.")
    fields = {name: value for name, value in fields.items() if value != [""]}
    if "region" in fields:  # generated clients repeat the field for each number
        fields["region"] = ",".join(fields["region"])
    return fields


async def read_json(request: Request, limit: int = MAX_JSON_BYTES) -> dict[str, Any]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise TooLargeError(f"The JSON body is over {limit >> 20} MB. Send less at a time.")
    return json_object(body)


def json_object(text: bytearray | str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidError(f"This is not valid JSON: {error}.") from None
    except (ValueError, RecursionError):
        raise InvalidError("This is not valid JSON, or it is nested too deeply.") from None
    if not isinstance(value, dict):
        raise InvalidError('The JSON must be an object, such as {"url": "rtsp://..."}.')
    return value


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Do `work`, unless the caller hangs up first. The body must have been read."""

    async def hang_up() -> T:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        raise ClientDisconnect

    return await race(work, hang_up())


def take_fields(kind: type[Form], fields: dict[str, Any]) -> Form:
    """Parse, and remove from `fields`, those that belong to `kind`."""
    return parse(kind, {name: fields.pop(name) for name in kind.model_fields if name in fields})


async def _from_json(services: Services, kind: type[Form], fields: dict[str, Any]) -> Intake[Form]:
    if "frames" in fields:
        input = Input(name="keypoints", keypoints=take_fields(KeypointClip, fields))
    elif "event" in fields and "event" in kind.model_fields:
        input = Input(name="event", event=str(fields["event"]))
    else:
        link = take_fields(Link, fields)
        input = Input(name=str(link.address()), link=link)
    form = parse(kind, fields)
    if input.link:
        await services.guard.precheck(input.link.address())
    return Intake(form, input)


class _Parts:
    """Starlette's own form parser would first copy the video to a temporary file of unlimited size."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        self.filename: str | None = None
        self.fields: list[tuple[str, str]] = []
        self._header, self._value = bytearray(), bytearray()
        self._name, self._is_video, self._kept_bytes, self._ended = "", False, 0, False

    async def read(self, request: Request, boundary: bytes) -> None:
        try:
            parser = MultipartParser(
                boundary,
                {
                    "on_header_field": lambda data, start, end: self._keep(self._header, data[start:end]),
                    "on_header_value": lambda data, start, end: self._keep(self._value, data[start:end]),
                    "on_header_end": self._end_header,
                    "on_part_data": self._take_data,
                    "on_part_end": self._end_part,
                    "on_end": lambda: setattr(self, "_ended", True),
                },
            )
            async for chunk in request.stream():
                parser.write(chunk)
        except FormParserError:
            self._ended = False
        if not self._ended:
            raise InvalidError("The multipart body is malformed or cut short. Let your client write its Content-Type.")

    def _keep(self, buffer: bytearray, data: bytes) -> None:
        self._kept_bytes += len(data)
        if self._kept_bytes > MAX_FIELDS_BYTES or len(self.fields) > MAX_PARTS:
            raise TooLargeError("The form's fields are over 1 MB or too many. The video goes in the field `file`.")
        buffer += data

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            _, options = parse_options_header(bytes(self._value))
            self._name = options.get(b"name", b"").decode(errors="replace")
            self._is_video = self._name == "file"
            if self._is_video and self.filename is not None:
                raise InvalidError("There are two files. Send one video per request.")
            if self._is_video:
                self.filename = tidy(options.get(b"filename", b"").decode(errors="replace"))[:255]
            elif b"filename" in options:
                raise InvalidError(f"The video must be in the field `file`, not {self._name[:40]!r}.")
        self._header.clear()
        self._value.clear()

    def _take_data(self, data: bytes, start: int, end: int) -> None:
        if self._is_video:
            self._upload.write(data[start:end])
        else:
            self._keep(self._value, data[start:end])

    def _end_part(self) -> None:
        if not self._is_video:
            try:
                self.fields.append((self._name, self._value.decode()))
            except UnicodeDecodeError:
                raise InvalidError(f"The field {self._name[:40]!r} is not UTF-8 text.") from None
        self._name, self._is_video = "", False
        self._value.clear()
