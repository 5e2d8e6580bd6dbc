"""The ways to send images and parameters, and the shape of replies."""

import base64
import json
import re

import oracle
import pytest
from harness import BOUNDARY, MULTIPART, check_problem, multipart, npy, png
from pictures import DTYPES, noise, pattern

IMAGE = pattern(13, 9)
FILE = png(IMAGE)
TEXT = base64.b64encode(FILE).decode()
FORM = "application/x-www-form-urlencoded"


def post_json(daemon, operation, members, **parameters):
    return daemon.post(operation, json.dumps(members), "application/json", **parameters)


def expected_minmax(image):
    return [oracle.minmax(channel) for channel in oracle.select(image)]


@pytest.mark.parametrize(
    "content_type",
    [None, "image/png", "image/jpeg", "application/octet-stream", "text/plain", FORM],
)
def test_the_body_is_the_image(daemon, content_type):
    description = {"format": "png", "width": 13, "height": 9, "channels": 1, "dtype": "u8"}
    assert daemon.post("minmax", FILE, content_type).json == {
        "results": [{"name": "0", "image": description, "minmax": expected_minmax(IMAGE)}],
        "failed": 0,
    }


def test_parameters_are_the_same_wherever_they_come(daemon):
    text = {"bins": "4", "range": "10.5,200", "roi": "1,2,9,6", "last_bin": "open"}
    typed = {"bins": 4, "range": [10.5, 200], "roi": [1, 2, 9, 6], "last_bin": "OPEN"}
    first, *others = [
        daemon.post("histogram", FILE, **text),
        daemon.post("histogram", FILE, **text | {"range": "[10.5, 200]", "roi": " 1, 2, 9, 6"}),
        daemon.post("histogram", multipart([("image", FILE), *text.items()]), MULTIPART),
        daemon.post("histogram", multipart([("bins", 4), ("image", FILE)]), MULTIPART, **text),
        post_json(daemon, "histogram", {"image": TEXT, **text}),
        post_json(daemon, "histogram", {**typed, "image": [TEXT], "mask": None}),
        post_json(daemon, "histogram", {"image": f"data:image/png;base64,{TEXT}"}, **text),
    ]
    (channel,) = oracle.select(IMAGE, roi=typed["roi"])
    assert first.results[0]["histogram"] == [
        oracle.histogram(channel, 4, (10.5, 200), None, "open")
    ]
    assert [reply.body for reply in others] == [first.body] * len(others)


def test_every_role_in_json(daemon, rng):
    images = {
        "image": IMAGE,
        "reference": noise(rng, "u8", 9, 13),
        "mask": IMAGE % 2,
        "template": IMAGE[2:6, 3:9],
        "template_mask": IMAGE[:4, :6] % 3,
    }
    members = {role: base64.b64encode(npy(array)).decode() for role, array in images.items()}
    reply = post_json(daemon, "analyze", members | {"ops": ["compare", "match"]})
    assert reply.results == daemon.call("analyze", **images, ops="compare,match").results


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("channels", [None, 2, 64, "rgb", "rgba", "bgr", "BGRA"])
@pytest.mark.parametrize("gap", [0, 3, 16])
def test_raw_layouts(daemon, rng, dtype, channels, gap):
    count = len(channels) if isinstance(channels, str) else channels or 1
    image = stored = noise(rng, dtype, 7, 11, count)
    if channels in ("bgr", "BGRA"):
        stored = image[..., [2, 1, 0, 3][:count]]
    body = b"".join(row.tobytes() + b"\xff" * gap for row in stored)
    layout = {"width": 11, "height": 7, "channels": channels, "dtype": dtype}
    layout["stride"] = len(body) // 7 if gap else None
    for reply in daemon.post("minmax", body, **layout), daemon.call("minmax", body, **layout):
        (result,) = reply.results
        assert result["minmax"] == expected_minmax(image)
        assert list(result["image"].values()) == ["raw", 11, 7, count, dtype]


@pytest.mark.parametrize("body", [b"bins=4", b"\x89PNG\r\n", b"abcde\r", b"\r\n\r\n--"])
def test_raw_samples_may_look_like_anything(daemon, body):
    expected = [{"values": list(body)}]
    assert daemon.post("profile", body, FORM, width=1, height=6).results[0]["profile"] == expected
    assert daemon.measure("profile", body, width=1, height=6) == expected


@pytest.mark.parametrize(("dtype", "side"), [("u8", 61), ("u8", 181), ("u8", 401), ("u16", 121)])
def test_many_raw_images_in_one_body(daemon, rng, dtype, side):
    """They lie at odd places, and their size decides how they reach a GPU."""
    images = [noise(rng, dtype, side, side) for _ in range(19)]
    files = [image.tobytes() for image in images]
    results = daemon.call("minmax", files, width=side, height=side, dtype=dtype).results
    assert [result["minmax"] for result in results] == list(map(expected_minmax, images))


def test_only_the_image_is_raw(daemon):
    (found,) = daemon.measure(
        "match", IMAGE.tobytes(), template=png(IMAGE[2:6, 3:9]), width=13, height=9
    )
    assert (found["best"]["x"], found["best"]["y"], found["best"]["score"]) == (3, 2, 1)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_npy_layouts(daemon, rng, dtype, byte_order, order):
    for image in noise(rng, dtype, 7, 11), noise(rng, dtype, 7, 11, 3):
        stored = image.astype(image.dtype.newbyteorder(byte_order), order)
        (result,) = daemon.post("minmax", stored).results
        assert (result["image"]["format"], result["image"]["dtype"]) == ("npy", dtype)
        assert result["minmax"] == expected_minmax(image)


def test_a_batch_of_mixed_sizes_and_types(daemon, rng):
    types = ["u8", "s8", "u16", "s16"] * 75
    images = [noise(rng, dtype, *rng.integers(1, [60, 90, 5])) for dtype in types]
    results = daemon.call("minmax", images).results
    assert [result["name"] for result in results] == list(map(str, range(300)))
    assert [result["minmax"] for result in results] == list(map(expected_minmax, images))


def test_images_fail_one_by_one(daemon):
    images = [("cut.png", FILE[:70]), IMAGE, ("note.txt", b"hello"), pattern(2, 2), ("b.png", FILE)]
    reply = daemon.call("stats", images, roi=(0, 0, 5, 5))
    cut, good, text, small, last = reply.results
    assert [result["name"] for result in reply.results] == [
        "cut.png",
        "1",
        "note.txt",
        "3",
        "b.png",
    ]
    check_problem(cut["error"], "corrupt_image")
    check_problem(text["error"], "unsupported_format")
    check_problem(small["error"], "roi_outside_image", "2x2")
    assert good["stats"] == last["stats"] == daemon.measure("stats", IMAGE, roi=(0, 0, 5, 5))
    assert reply.json["failed"] == 3
    assert "error" not in good and "stats" not in small


def test_if_nothing_succeeds_the_reply_is_the_first_failure(daemon):
    daemon.call("stats", [FILE[:70], b"hello"]).check_error("corrupt_image")
    daemon.call("stats", [b"hello", FILE[:70]]).check_error("unsupported_format")


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        (rb"say \"hi\".png", 'say "hi".png'),
        (b"<script>alert(1)</script>", "<script>alert(1)</script>"),
        (b"a; name=mask; filename=b", "a; name=mask; filename=b"),
        (rb"C:\new\table.png", r"C:\new\table.png"),
        (b"%s%n%0A", "%s%n%0A"),
        (b"tab\tbell\x07return\rend", "tab\tbell\x07return\rend"),
        ("größe 画像 🙂.png".encode(), "größe 画像 🙂.png"),
        (b"a\xffb\xc3", "a\ufffdb\ufffd"),
        (b"\xed\xa0\x80\xc0\xaf", "\ufffd" * 5),
        (b"../../etc/passwd", "../../etc/passwd"),
    ],
)
def test_file_names_stay_text(daemon, sent, shown):
    (result,) = daemon.call("match", (sent, FILE), template=(sent, FILE)).results
    assert (result["name"], result["match"][0]["template"]) == (shown, shown)


@pytest.mark.parametrize("name", ["line\nbreak", "nul\0byte", "x" + "é" * 2000])
def test_file_names_that_are_cut_short(daemon, name):
    shown = daemon.call("minmax", (name, FILE)).results[0]["name"].rstrip("\ufffd")
    assert shown and name.startswith(shown)


def test_a_boundary_inside_an_image_does_not_end_it(daemon):
    body = f"--{BOUNDARY}\r\n\r\n--{BOUNDARY}x\r\n".encode()
    found = daemon.measure("profile", b"." + body, width=1, height=len(body) + 1)
    assert bytes(found[0]["values"]) == b"." + body


def test_reply_headers(daemon):
    first, second = daemon.post("minmax", FILE), daemon.post("minmax", FILE)
    timing = r"decode;dur=[\d.]+, queue;dur=[\d.]+, compute;dur=[\d.]+"
    assert re.fullmatch(timing, first.headers["Server-Timing"])
    assert first.headers["X-Request-Id"] != second.headers["X-Request-Id"]
    assert first.headers["X-Content-Type-Options"] == "nosniff"
    assert first.body == second.body


def test_a_request_id_is_echoed_if_it_is_plain(daemon):
    def echo(path, given):
        return daemon.send("POST", path, FILE, {"X-Request-Id": given}).headers["X-Request-Id"]

    assert echo("/v1/minmax", "order 66") == echo("/nowhere", "order 66") == "order 66"
    for given in "x" * 5000, "caf\xe9":
        assert re.fullmatch("[0-9a-f]+", echo("/v1/minmax", given))
