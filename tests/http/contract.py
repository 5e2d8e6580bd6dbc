"""api/openapi.yaml, and the check of a reply against it."""

import functools
import re
from pathlib import Path

try:
    import jsonschema_rs
    import yaml
except ImportError:  # test_openapi.py then reports that it is skipped.
    jsonschema_rs = None

FILE = Path(__file__).resolve().parents[2] / "api/openapi.yaml"


@functools.cache
def document():
    return yaml.safe_load(FILE.read_text())


def resolved(node):
    """A copy with each reference replaced by what it points to."""
    if isinstance(node, list):
        return [resolved(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return resolved(functools.reduce(dict.__getitem__, node["$ref"].split("/")[1:], document()))
    return {key: resolved(value) for key, value in node.items()}


def closed(schema):
    """Callers must allow for new members, but the tests allow none that is not described."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False} | copy if "properties" in copy else copy


@functools.cache
def operations():
    """By method and path."""
    paths = resolved(document()["paths"])
    return {
        (method.upper(), path): operation
        for path, item in paths.items()
        for method, operation in item.items()
        if method != "parameters"
    }


@functools.cache
def _validator(method, path, status, media_type):
    responses = operations()[method, path]["responses"]
    response = responses.get(str(status)) or responses.get(f"{status // 100}XX")
    assert response, f"{FILE.name} gives {method} {path} no status {status}"
    content = response.get("content", {None: {}})
    assert media_type in content, f"{FILE.name} gives {method} {path} no {media_type}"
    return jsonschema_rs.validator_for(closed(content[media_type].get("schema", {})))


def check_reply(method, target, reply):
    if not jsonschema_rs or method not in ("GET", "POST", "DELETE"):
        return
    asked = target.partition("?")[0].lower()
    for known_method, path in operations():
        if known_method == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), asked):
            media_type = reply.headers.get_content_type() if reply.body else None
            validator = _validator(method, path, reply.status, media_type)
            if reply.json is not None:
                validator.validate(reply.json)
            return
    assert reply.status >= 400, f"{FILE.name} lacks {method} {asked}"
