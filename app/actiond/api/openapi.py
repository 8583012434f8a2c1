"""OpenAPI for the bodies that routes read by themselves."""

from typing import Any

from pydantic import BaseModel

from actiond.network.links import Link
from actiond.video.keypoints import KeypointClip

_BINARY = {"type": "string", "format": "binary"}
_POSE = {"people": [[[320, 90 + 15 * joint] for joint in range(17)]], "width": 640, "height": 360}


def json_body(kind: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    return {
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": _schema(kind), "example": example}},
        }
    }


def video_body(kind: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    """A video in any of its three forms, with the options of `kind`."""
    options = _schema(kind)
    examples = {
        "file": {"value": {"url": "https://example.com/clip.mp4", **example}},
        "camera": {"value": {"url": "rtsp://camera.example/live", "username": "viewer", "password": "...", **example}},
        "keypoints": {"value": {"frames": [_POSE], "model": "skeleton-gcn"}},
    }
    content = {
        "multipart/form-data": {"schema": _merged({"properties": {"file": _BINARY}, "required": ["file"]}, options)},
        "application/json": {
            "schema": {"anyOf": [_merged(_schema(source), options) for source in (Link, KeypointClip)]},
            "examples": examples,
        },
        "application/octet-stream": {"schema": _BINARY},
    }
    description = "With a raw video body, the options go in the query."
    return {"requestBody": {"required": True, "description": description, "content": content}}


def _merged(*schemas: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {name: field for schema in schemas for name, field in schema["properties"].items()},
        "required": [name for schema in schemas for name in schema.get("required", [])],
        "additionalProperties": False,
    }


def _schema(kind: type[BaseModel]) -> dict[str, Any]:
    """The model's schema with its definitions written in place."""
    schema = kind.model_json_schema()
    definitions = schema.pop("$defs", {})

    def expand(node: Any) -> Any:
        if isinstance(node, dict):
            return (
                expand(definitions[node["$ref"].rpartition("/")[2]])
                if "$ref" in node
                else {k: expand(v) for k, v in node.items()}
            )
        return [expand(item) for item in node] if isinstance(node, list) else node

    return dict(expand(schema))
