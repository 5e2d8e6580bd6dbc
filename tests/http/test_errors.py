"""Bad requests get the right code and a sentence that helps, and the daemon carries on."""

import base64
import json

import numpy as np
import pytest
from harness import BOUNDARY, MULTIPART, check_problem, multipart, npy, png
from pictures import pattern

IMAGE = pattern(13, 9)
FILE = png(IMAGE)
TEXT = base64.b64encode(FILE).decode()
JSON = "application/json"


@pytest.fixture(autouse=True)
def carries_on(daemon):
    yield
    assert daemon.measure("stats", FILE)[0]["sum"] == IMAGE.sum()


INVALID = {
    "minmax": {
        "max_locations": ["-1", "1000001", "1.5", "many", "", "nan", "0x10", "1\x002"],
        "roi": ["1,2,3", "1,2,3,4,5", "0,0,0,1", "-1,0,2,2", "0,0,1.5,1", "0,0,1e10,1", "a,b,c,d"],
        "color": ["red"],
        "alpha": ["1"],
        "nodata": ["zero", "1,2"],
        "orientation": ["6"],
        "page": ["-1"],
        "width": ["0", "4294967296"],
        "channels": ["0", "65", "cmyk"],
        "dtype": ["u64"],
        "stride": ["0"],
    },
    "histogram": {
        "bins": ["0", "65537", "1e99"],
        "range": ["5", "5,5", "9,1", "0,inf", "1,2,3", "auto"],
        "edges": ["1", "1,1", "3,2,4", "1,,2"],
        "last_bin": ["half"],
        "outliers": ["drop"],
    },
    "stats": {"percentiles": ["-1", "100.0000000000000000001", "50,", "1e-40", "1," * 1001 + "1"]},
    "profile": {"axis": ["x"], "reduce": ["median"]},
    "compare": {"tolerance": ["-1"], "peak": ["0"]},
    "analyze": {"ops": ["", "minmax,blur", "analyze"]},
}


@pytest.mark.parametrize(
    ("operation", "name"),
    [(operation, name) for operation in INVALID for name in INVALID[operation]],
)
def test_invalid_values(daemon, operation, name):
    for value in INVALID[operation][name]:
        daemon.post(operation, FILE, **{name: value}).check_error(
            "invalid_parameter", name, "must be"
        )


@pytest.mark.parametrize(
    ("path", "code", "words"),
    [
        ("histogram?bin=4", "unknown_parameter", ['"bin"', '"bins"']),
        ("histogram?BINS=4", "unknown_parameter", ['"BINS"', '"bins"']),
        ("minmax?maxlocations=4", "unknown_parameter", ['"max_locations"']),
        ("minmax?bins=4", "unknown_parameter", ["minmax", '"bins"']),
        ("analyze?ops=stats&bins=4", "unknown_parameter", ['"bins"', "ops"]),
        ("stats?ops=stats", "unknown_parameter", ['"ops"']),
        ("stats?%ff%22%0a=1", "unknown_parameter", ['\ufffd"']),
        ("histogram?bins%00x=4", "unknown_parameter", ["bins"]),
        ("histogram?bins", "invalid_parameter", ["bins"]),
        ("histogram?bins=4&bins=5", "invalid_parameter", ["twice", 4, 5]),
        ("histogram?bins=4&edges=1,2", "invalid_parameter", ["edges", "bins"]),
        ("stats?mask=mask.png", "invalid_parameter", ["mask", "file"]),
        ("stats?width=4", "invalid_parameter", ["height"]),
        ("stats?dtype=u16", "invalid_parameter", ["dtype", "width"]),
        ("stats?width=4&height=4&stride=3", "invalid_parameter", ["stride"]),
        ("stats?width=4&height=4", "corrupt_image", [len(FILE), 16]),
        ("stats?width=4294967295&height=4294967295", "too_large", ["pixels"]),
        ("stats?roi=10,0,4,9", "roi_outside_image", ["10,0,4,9", "13x9"]),
        ("stats?roi=4294967295,0,2,2", "roi_outside_image", ["13x9"]),
        ("compare", "missing_image", ["reference"]),
        ("blur", "not_found", ["blur", "minmax", "analyze"]),
        ("%ff%22", "not_found", ['\ufffd"']),
        ("info", "method_not_allowed", ["GET"]),
    ],
)
def test_bad_paths_and_queries(daemon, path, code, words):
    daemon.send("POST", f"/v1/{path}", FILE).check_error(code, *words)


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE"])
def test_operations_take_post(daemon, method):
    reply = daemon.send(method, "/v1/minmax")
    reply.check_error("method_not_allowed", "POST", method)
    assert reply.headers["Allow"] == "POST"


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("{", "malformed_request", ["JSON"]),
        ('{"bins": 1,', "malformed_request", ["JSON"]),
        (f'{{"image": "{TEXT}"}} x', "malformed_request", [f"byte {len(TEXT) + 14} "]),
        (FILE, "malformed_request", ["JSON"]),
        ("[" * 5000, "malformed_request", ["JSON"]),
        (f'["{TEXT}"]', "malformed_request", ["object"]),
        ('{"image": 5}', "malformed_request", ["base64"]),
        ('{"image": [[1, 2], [3, 4]]}', "malformed_request", ["base64"]),
        ('{"image": "AAAA\\u00"}', "malformed_request", ["base64"]),
        ('{"image": "AAAA\\u00zzAA"}', "malformed_request", ["base64"]),
        ('{"image": "AAA\\u0141"}', "malformed_request", ["base64"]),
        ('{"image": "AA==AAAA"}', "malformed_request", ["base64"]),
        (f'{{"image": "{TEXT}', "malformed_request", ["JSON"]),
        ('{"image": "photos/cat.png"}', "malformed_request", ["base64", "path"]),
        (f'{{"image": "{TEXT}", "image": "{TEXT}"}}', "malformed_request", ["twice"]),
        (f'{{"image": "{TEXT}", "bins": 1, "bins": 2}}', "invalid_parameter", ["twice"]),
        (f'{{"image": "{TEXT}", "bins": {{}}}}', "invalid_parameter", ["bins"]),
        (f'{{"image": "{TEXT}", "bins": 1e999}}', "invalid_parameter", ["bins"]),
        (f'{{"image": "{TEXT}", "bins": "4\\u0000x"}}', "malformed_request", ["NUL"]),
        (f'{{"image": "{TEXT}", "bins": "4\0x"}}', "malformed_request", ["NUL"]),
        (f'{{"Image": "{TEXT}"}}', "unknown_parameter", ['"Image"', '"image"']),
        (f'{{"image": "{TEXT[:80]}"}}', "corrupt_image", ["PNG"]),
        ('{"image": ""}', "unsupported_format", ["empty"]),
        ('{"image": []}', "missing_image", ["image"]),
        ("{}", "missing_image", ["image"]),
        (json.dumps({"image": [0] * 300000}), "too_large", ["base64"]),
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_bad_json(daemon, body, code, words):
    daemon.post("histogram", body, JSON).check_error(code, *words)


WHOLE = multipart([("image", FILE)])


@pytest.mark.parametrize(
    ("body", "content_type", "code", "words"),
    [
        (b"", None, "missing_image", ["curl"]),
        (b"bins=4", "application/x-www-form-urlencoded", "missing_image", ["curl"]),
        (b"bnis=4", "application/x-www-form-urlencoded", "unknown_parameter", ['"bins"']),
        (b"photo.png", "application/x-www-form-urlencoded", "unsupported_format", ["@", "PNG"]),
        (b"GIF89a" + bytes(40), None, "unsupported_format", ["GIF", "PNG"]),
        (FILE[:70], None, "corrupt_image", ["PNG"]),
        (npy(np.zeros((2, 2, 65), np.uint8)), None, "unsupported_format", [64, 65]),
        (WHOLE, "multipart/form-data", "malformed_request", ["boundary"]),
        (WHOLE, "multipart/form-data; boundary=other", "malformed_request", ["boundary"]),
        (WHOLE[:-30], MULTIPART, "malformed_request", ["cut off"]),
        (WHOLE.replace(b"name=", b"title="), MULTIPART, "malformed_request", ["name"]),
        (multipart([]), MULTIPART, "missing_image", ["image"]),
        (
            multipart([("file", ("a.png", FILE))]),
            MULTIPART,
            "unknown_parameter",
            ['"file"', '"image"'],
        ),
        (
            multipart([("image", FILE), ("template", FILE)]),
            MULTIPART,
            "unknown_parameter",
            ["template"],
        ),
        (multipart([("mask", FILE)] * 2), MULTIPART, "invalid_parameter", ["mask", 1]),
        (multipart([("image", b"x")] * 10001), MULTIPART, "too_large", [10000]),
        (multipart([(f"p{index}", 1) for index in range(257)]), MULTIPART, "too_large", [256]),
        (multipart([("edges", "1," * 2**20 + "2")]), MULTIPART, "too_large", ["edges"]),
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_bad_bodies(daemon, body, content_type, code, words):
    daemon.post("histogram", body, content_type).check_error(code, *words)


def test_a_part_that_is_not_the_base64_it_claims_to_be(daemon):
    body = multipart([("image", "?!")]).replace(
        b'"\r\n', b'"\r\nContent-Transfer-Encoding: base64\r\n'
    )
    reply = daemon.post("minmax", body, MULTIPART)
    reply.check_error("malformed_request", '"?!"', "base64")
    assert BOUNDARY not in reply.json["detail"]


def test_a_compressed_body_is_refused(daemon):
    reply = daemon.send("POST", "/v1/minmax", FILE, {"Content-Encoding": "gzip"})
    reply.check_error("unsupported_format", "gzip")


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ({"reference": pattern(9, 13)}, "incompatible_images", ["13x9", "9x13"]),
        ({"reference": IMAGE.astype(np.int16)}, "incompatible_images", ["u8", "s16"]),
        ({"reference": np.dstack([IMAGE] * 3)}, "incompatible_images", ["channels"]),
        ({"reference": FILE[:70]}, "corrupt_image", ["reference"]),
        ({"reference": IMAGE, "mask": pattern(9, 13)}, "incompatible_images", ["mask", "9x13"]),
        ({"reference": IMAGE, "mask": b"junk"}, "unsupported_format", ["mask"]),
    ],
)
def test_images_that_do_not_go_together(daemon, arguments, code, words):
    daemon.call("compare", IMAGE, **arguments).check_error(code, *words)


def test_a_mask_fails_only_the_images_of_another_size(daemon):
    wrong, right = daemon.call("stats", [pattern(9, 13), IMAGE], mask=IMAGE).results
    check_problem(wrong["error"], "incompatible_images")
    assert right["stats"][0]["count"] == np.count_nonzero(IMAGE)


def test_analyze_answers_in_json_only(daemon):
    reply = daemon.call("analyze", IMAGE, ops="match", template=IMAGE, output="npy")
    reply.check_error("invalid_parameter", "/v1/match")


def test_mangled_bodies_never_break_the_daemon(daemon, rng):
    parts = [("image", ("a.npy", IMAGE)), ("roi", "1,1,5,5"), ("mask", FILE), ("bins", 9)]
    members = {"image": [TEXT, f"data:;base64,{TEXT}"], "roi": [1, 1, 5, 5], "last_bin": "open"}
    for body, content_type in (multipart(parts), MULTIPART), (json.dumps(members).encode(), JSON):
        for _ in range(200):
            start, source = rng.integers(0, len(body), 2)
            pasted = body[source : source + rng.integers(0, 4)]
            mangled = body[:start] + pasted + body[start + rng.integers(0, 4) :]
            assert daemon.post("histogram", mangled, content_type).status < 500


def test_every_control_character_comes_back_as_it_was_sent(daemon):
    name = "a" + "".join(map(chr, range(1, 32))) + '"\\/\x7f\u00e9z'
    reply = daemon.post("stats", json.dumps({name: 1}), "application/json")
    reply.check_error("unknown_parameter", name)
