"""The OpenAPI document: the bodies that routes read by themselves, and what client generators need of every route."""

from collections.abc import Callable
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from actiond.api.access import HEALTH
from actiond.network.links import Link
from actiond.video.keypoints import KeypointClip

Json = dict[str, Any]

_BINARY = {"type": "string", "format": "binary"}
_POSE = {"people": [[[320, 90 + 15 * joint] for joint in range(17)]], "width": 640, "height": 360}
_KEY = {"type": "http", "scheme": "bearer", "description": "`ACTIOND_API_KEY`, if the server has one."}
_WEBHOOKS = {
    "job": ("Job", ["done", "failed", "cancelled"]),
    "camera": ("Event", ["start", "end", "offline", "online", "behind", "caught_up", "impaired", "restored"]),
}


def json_body(kind: type[BaseModel], example: Json) -> Json:
    content = {"application/json": {"schema": _schema(kind), "example": example}}
    return {"requestBody": {"required": True, "content": content}}


def video_body(kind: type[BaseModel], example: Json, *, only_files: bool = False) -> Json:
    """A video in any of its three forms, with the options of `kind`. With `only_files`, no camera or keypoints."""
    options = _schema(kind)
    fields, required = options["properties"], options.get("required", [])
    name = kind.__name__.removesuffix("Form")
    form_fields = {"file": _BINARY} | {key: _form_field(field) for key, field in fields.items()}
    sources = _schema(Link)["properties"] | ({} if only_files else _schema(KeypointClip)["properties"])
    for field in sources.values():
        field.pop("default", None)  # a generated client would send one source's defaults with the other
    json_fields = sources | fields
    examples = {
        "file": {"value": {"url": "https://example.com/clip.mp4", **example}},
        "camera": {"value": {"url": "rtsp://camera.example/live", "username": "viewer", "password": "...", **example}},
        "keypoints": {"value": {"frames": [_POSE], "model": "skeleton-gcn"}},
    }
    if only_files:
        examples = {"file": examples["file"]}
    content = {
        "multipart/form-data": {
            "schema": _object(f"{name}Upload", form_fields, ["file", *required]),
            "encoding": {key: {"explode": True} for key, field in form_fields.items() if field.get("type") == "array"},
        },
        "application/json": {"schema": _object(f"{name}Request", json_fields, required), "examples": examples},
        "application/octet-stream": {"schema": _BINARY},
    }
    in_json = "a `url`" if only_files else "either a `url` or `frames` of keypoints"
    description = f"JSON has {in_json}. With a raw video, the options go in the query."
    return {
        "parameters": [_query_parameter(key, field) for key, field in fields.items()],
        "requestBody": {"required": True, "description": description, "content": content},
    }


def install(app: FastAPI) -> None:
    """Have `/openapi.json` serve the finished document, whichever routes the app has."""
    draft = app.openapi

    def document() -> Json:
        if app.openapi_schema is None:
            app.openapi_schema = _finish(draft())
        return app.openapi_schema

    app.openapi = document  # type: ignore[method-assign]


def _finish(draft: Json) -> Json:
    document: Json = _rewrite(draft, _tuple_as_array)
    components = document.setdefault("components", {})
    schemas = components.setdefault("schemas", {})
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["operationId"] = operation["summary"].lower().replace(" ", "_")  # the route's function
            if path in HEALTH:
                operation["security"] = []
            if method == "patch":
                _drop_defaults(operation)
            for response in operation["responses"].values():
                _describe_media(response.get("content", {}))

    def share(node: Json) -> Json:
        """A generator makes a class of each copy of a schema, so there must be only one."""
        if "title" not in node or node.get("type") != "object" or "properties" not in node:
            return node
        schemas.setdefault(node["title"], node)
        return _reference(node["title"])

    document["paths"] = _rewrite(document["paths"], share)
    components["securitySchemes"] = {"key": _KEY}
    document["security"] = [{"key": []}, {}]
    document["webhooks"] = {
        subject: _webhook(subject, data, endings) for subject, (data, endings) in _WEBHOOKS.items() if data in schemas
    }
    return document


def _drop_defaults(operation: Json) -> None:
    """A generated client sends every default, which would undo all that a PATCH did not mention."""
    for body in operation.get("requestBody", {}).get("content", {}).values():
        schema = body["schema"]
        if "properties" in schema:
            schema["title"] = schema["title"].removesuffix("Changes") + "Changes"
            for field in schema["properties"].values():
                field.pop("default", None)


def _describe_media(content: Json) -> None:
    """Say which answers are text and which are bytes. Generators know bytes only as `application/octet-stream`."""
    for media_type, media in list(content.items()):
        if media_type.startswith("text/"):
            media.setdefault("schema", {"type": "string"})
        elif not media_type.endswith("json"):
            media.setdefault("schema", _BINARY)
            content.setdefault("application/octet-stream", {"schema": _BINARY})


def _webhook(subject: str, data: str, endings: list[str]) -> Json:
    fields = {
        "type": {"type": "string", "enum": [f"{subject}.{ending}" for ending in endings]},
        "timestamp": {"type": "string", "format": "date-time"},
        "data": _reference(data),
    }
    schema = {"title": f"{subject.title()}Webhook", "type": "object", "properties": fields, "required": list(fields)}
    headers = ("webhook-id", "webhook-timestamp", "webhook-signature")
    operation = {
        "operationId": f"{subject}_webhook",
        "description": f"Sent to a {subject}'s `webhook_url`, signed as Standard Webhooks specifies.",
        "security": [],
        "parameters": [
            {"name": name, "in": "header", "required": True, "schema": {"type": "string"}} for name in headers
        ],
        "requestBody": {"required": True, "content": {"application/json": {"schema": schema}}},
        "responses": {"2XX": {"description": "Delivered. Anything else but 410 is tried again."}},
    }
    return {"post": operation}


def _form_field(field: Json) -> Json:
    """A form has no null. `/docs` invents a value for a field with no default, unless its example is empty."""
    field = _not_null(field)
    if "default" not in field:
        field["example"] = [] if field.get("type") == "array" else ""
    return field


def _query_parameter(name: str, field: Json) -> Json:
    """With no default, so that clients send it only when asked to."""
    schema = _not_null(field)
    schema.pop("default", None)
    description = f"For a raw video. {schema.pop('description', '')}".strip()
    return {"name": name, "in": "query", "description": description, "schema": schema}


def _not_null(field: Json) -> Json:
    rest = {key: value for key, value in field.items() if key not in ("anyOf", "title") and value is not None}
    choices = [choice for choice in field.get("anyOf", [{}]) if choice.get("type") != "null"]
    plain = rest | (choices[0] if len(choices) == 1 else {"anyOf": choices})
    return plain if plain.keys() & {"type", "anyOf"} else plain | {"type": "string"}


def _tuple_as_array(node: Json) -> Json:
    """Few tools read `prefixItems`, and our tuples are all of one type."""
    if items := node.pop("prefixItems", None):
        node["items"] = items[0]
    return node


def _object(title: str, fields: Json, required: list[str]) -> Json:
    return {"title": title, "type": "object", "properties": fields, "required": required, "additionalProperties": False}


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _schema(kind: type[BaseModel]) -> Json:
    """The model's schema with its definitions written in place."""
    schema = kind.model_json_schema()
    definitions = schema.pop("$defs", {})

    def expand(node: Json) -> Json:
        if "$ref" not in node:
            return node
        name = node.pop("$ref").rpartition("/")[2]
        return dict(_rewrite(definitions[name], expand)) | node

    return dict(_rewrite(schema, expand))


def _rewrite(node: Any, change: Callable[[Json], Json]) -> Any:
    """A copy of some JSON with `change` applied to every object, the innermost first."""
    if isinstance(node, dict):
        return change({key: _rewrite(value, change) for key, value in node.items()})
    if isinstance(node, list):
        return [_rewrite(item, change) for item in node]
    return node
