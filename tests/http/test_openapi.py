"""api/openapi.yaml says what the tables in the source say, and what the daemon does.

The harness also holds every reply in the other tests against it.
"""

import base64
import json
import re

import contract
import numpy as np
import pytest
from harness import ROLES, ROOT, Daemon, Reply

jsonschema_rs = pytest.importorskip("jsonschema_rs")
pytest.importorskip("yaml")

IMAGE = np.uint8([[3, 9, 4, 7], [1, 0, 9, 2], [8, 5, 6, 3]])
SCHEMAS = contract.document()["components"]["schemas"]
MEASURES = {
    operation["operationId"]: operation
    for operation in contract.operations().values()
    if operation["tags"] == ["Operations"]
}
SOURCE = "".join(path.read_text() for path in (ROOT / "api").rglob("*.c"))
TABLE_NAMES = set(re.findall(r'\{"(\w+)",\s+parse_\w+', SOURCE))


def in_query(operation):
    listed = operation.get("parameters", [])
    return {one["name"]: one["schema"] for one in listed if one["in"] == "query"}


def ask(daemon, name, **arguments):
    """Calls an operation with all that it needs; analyze runs all the others."""
    if name == "analyze":
        arguments.setdefault("ops", [other for other in MEASURES if other != name])
    running = arguments.get("ops") if isinstance(arguments.get("ops"), list) else [name]
    if "compare" in running:
        arguments.setdefault("reference", IMAGE[::-1])
    if "match" in running:
        arguments.setdefault("template", IMAGE[:2, 1:3])
    return daemon.call(name, **{"image": IMAGE} | arguments)


def test_the_file_is_valid_openapi():
    pytest.importorskip("openapi_spec_validator").validate(contract.document())


def test_the_daemon_serves_it_without_a_key():
    with Daemon("--api-key", "a-key-for-this-test") as guarded:
        assert guarded.get("/openapi.yaml").body == contract.FILE.read_bytes()
        for (method, path), operation in contract.operations().items():
            is_public = operation.get("security") == []
            assert (guarded.send(method, path).status == 401) != is_public, path


def test_every_path_is_answered(daemon):
    for method, path in contract.operations():
        assert daemon.send(method, path).status not in ((405,) if "{" in path else (404, 405)), path


def test_lists_are_the_daemons(daemon):
    info = daemon.get("/v1/info").json
    assert info["version"] == contract.document()["info"]["version"]
    assert info["operations"] == list(MEASURES)
    assert info["operations"][:-1] == in_query(MEASURES["analyze"])["ops"]["items"]["enum"]
    assert info["formats"] == SCHEMAS["Format"]["enum"]
    assert info["dtypes"] == SCHEMAS["SampleType"]["enum"]
    codes = re.findall(r'X\(\w+, "(\w+)", \d+', (ROOT / "compute/base/error.h").read_text())
    assert sorted(codes) == sorted(SCHEMAS["Problem"]["properties"]["code"]["enum"])


def test_every_row_of_the_tables_is_described():
    described = {name for one in contract.operations().values() for name in in_query(one)}
    assert "bins" in TABLE_NAMES and described >= TABLE_NAMES


@pytest.mark.parametrize("name", MEASURES)
def test_an_operation_takes_what_is_described_and_no_more(daemon, name):
    def is_taken(argument, value):
        return ask(daemon, name, **{argument: value}).json.get("code") != "unknown_parameter"

    described = set(in_query(MEASURES[name]))
    assert {one for one in TABLE_NAMES | described if is_taken(one, "?")} == described
    for media_type in ("multipart/form-data", "application/json"):
        members = MEASURES[name]["requestBody"]["content"][media_type]["schema"]["properties"]
        assert {role for role in ROLES if is_taken(role, IMAGE)} == set(members) & set(ROLES)


@pytest.mark.parametrize("parameter", sorted(in_query(MEASURES["analyze"])))
def test_choices_bounds_and_defaults(daemon, parameter):
    name = next(name for name, one in MEASURES.items() if parameter in in_query(one))
    schema = in_query(MEASURES[name])[parameter]

    def refusal(value):
        detail = (ask(daemon, name, **{parameter: value}).json or {}).get("detail", "")
        return detail if detail.startswith(f"{parameter} must be") else ""

    for form in schema.get("oneOf", [schema]):
        choices = form.get("enum", [True, False] if form["type"] == "boolean" else [])
        assert not any(refusal(choice) for choice in choices)
        if "enum" in form and (listed := re.search(r"be one of (.*?), (but|or) ", refusal("?"))):
            assert set(listed[1].split(", ")) <= set(choices)
        for bound, outward in (("minimum", -1), ("maximum", 1)):
            if bound in form:
                assert not refusal(form[bound]) and refusal(form[bound] + outward)
    if "default" in schema:
        given, absent = (ask(daemon, name, **{parameter: one}) for one in (schema["default"], None))
        assert (given.status, given.body) == (200, absent.body)


@pytest.mark.parametrize("name", MEASURES)
def test_examples(daemon, name):
    operation = MEASURES[name]
    example = operation["requestBody"]["content"]["application/json"]["example"]
    assert base64.b64decode(example["image"])
    reply = daemon.post(name, json.dumps(example).encode(), "application/json")
    assert reply.json["failed"] == 0
    shown = operation["responses"]["200"]["content"]["application/json"]["example"]
    assert name not in shown["results"][0] or reply.json == shown


def test_a_reply_that_is_not_described_is_caught(daemon):
    reply = daemon.post("minmax", IMAGE)
    reply.json["results"][0]["minmax"][0]["surprise"] = 1
    with pytest.raises(jsonschema_rs.ValidationError):
        contract.check_reply("POST", "/v1/minmax", reply)
    with pytest.raises(AssertionError):
        contract.check_reply("GET", "/elsewhere", Reply(200, reply.headers, b"", None))
