"""Requests as real clients send them."""

import base64
import json
import re
import shutil
import subprocess

import httpx
import oracle
import pytest
import requests
from harness import PATIENCE, png, read_reply, strict_json
from pictures import pattern

IMAGE = pattern(300, 200)
FILE = png(IMAGE)
EXPECTED = [oracle.histogram(channel, bins=4) for channel in oracle.select(IMAGE)]
PATH = "/v1/histogram"


def check(body, *names):
    results = strict_json(body)["results"]
    assert [(result["name"], result["histogram"]) for result in results] == [
        (name, EXPECTED) for name in names
    ]


def run_tool(name, *arguments, **options):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    command = [name, *arguments]
    return subprocess.run(
        command, capture_output=True, check=True, timeout=PATIENCE, **options
    ).stdout


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (["--data-binary", "@a.png"], ["0"]),
        (["--data-binary", "@a.png", "--http1.0"], ["0"]),
        (["--data-binary", "@a.png", "--http2"], ["0"]),
        (["--data-binary", "@a.png", "-H", "Expect: 100-continue"], ["0"]),
        (["-X", "POST", "-T", "-"], ["0"]),
        (["-F", "image=@a.png", "-F", "image=<a.png", "-F", "bins=4"], ["a.png", "1"]),
        (["-F", "image=@a.png", "-H", "Transfer-Encoding: chunked"], ["a.png"]),
        (["-F", "image=@a.png;encoder=base64"], ["a.png"]),
    ],
    ids=" ".join,
)
def test_curl(daemon, tmp_path, arguments, names):
    (tmp_path / "a.png").write_bytes(FILE)
    url = f"{daemon.url}{PATH}?bins=4"
    check(run_tool("curl", "-sS", *arguments, url, cwd=tmp_path, input=FILE), *names)


@pytest.mark.parametrize(
    ("open_client", "body_argument"), [(requests.Session, "data"), (httpx.Client, "content")]
)
def test_python_clients(daemon, open_client, body_argument):
    with open_client() as client:

        def post(**arguments):
            return client.post(daemon.url + PATH, timeout=PATIENCE, **arguments).content

        check(post(params={"bins": 4}, **{body_argument: FILE}), "0")
        check(post(params={"bins": 4}, **{body_argument: iter([FILE[:9], FILE[9:]])}), "0")
        files = [("image", ("größe.png", FILE, "image/png")), ("image", ("b c.png", FILE))]
        check(post(files=files, data={"bins": "4"}), "größe.png", "b c.png")
        check(post(json={"image": base64.b64encode(FILE).decode(), "bins": 4}), "0")
        # They send all of a body before they read, so a refusal must wait for its end.
        refusal = post(headers={"Content-Encoding": "br"}, **{body_argument: bytes(20 << 20)})
        assert strict_json(refusal)["code"] == "unsupported_format"


def test_fetch_with_form_data(daemon):
    script = """
        import { readFileSync } from "node:fs";
        const form = new FormData(), picture = new Blob([readFileSync(0)]);
        form.append("image", picture, "größe.png");
        form.append("image", picture);
        form.append("bins", 4);
        const reply = await fetch(process.argv[1], { method: "POST", body: form });
        console.log(await reply.text());
    """
    body = run_tool("node", "--input-type=module", "-e", script, daemon.url + PATH, input=FILE)
    check(body, "größe.png", "blob")


def test_a_browser_form_with_inputs_left_empty(daemon):
    boundary = b"----WebKitFormBoundary7MA4YWxkTrZu0gW"
    parts = [
        b'name="image"; filename="a.png"\r\nContent-Type: image/png\r\n\r\n' + FILE,
        b'name="mask"; filename=""\r\nContent-Type: application/octet-stream\r\n\r\n',
        b'name="roi"\r\n\r\n',
        b'name="bins"\r\n\r\n4',
    ]
    start = b"--" + boundary + b"\r\nContent-Disposition: form-data; "
    body = b"".join(start + part + b"\r\n" for part in parts) + b"--" + boundary + b"--\r\n"
    check(
        daemon.post("histogram", body, b"multipart/form-data; boundary=" + boundary).body, "a.png"
    )


@pytest.mark.parametrize(
    ("content_type", "disposition", "line_break"),
    [
        ("multipart/form-data; boundary=B", "form-data; name=image; filename=a.png", "\r\n"),
        ('multipart/form-data; boundary="B"', 'form-data; filename="a.png"; name="image"', "\r\n"),
        (
            "multipart/form-data; boundary=B; charset=utf-8",
            "form-data;name=image;filename=a.png",
            "\r\n",
        ),
        (
            "Multipart/Form-Data;charset=UTF-8;Boundary=B",
            "form-data; Name=image; FileName=a.png",
            "\r\n",
        ),
        (
            "multipart/form-data; boundary=B",
            "form-data; name=image; filename=a.png; filename*=utf-8''a.png",
            "\r\n",
        ),
        ("multipart/form-data; boundary=B", 'form-data; name="image"; filename="a.png"', "\n"),
    ],
)
def test_multipart_dialects(daemon, content_type, disposition, line_break):
    before = [
        "A preamble.",
        "--B ",
        "Content-Type: image/png",
        f"content-disposition: {disposition}",
        "",
        "",
    ]
    after = ["", "--B--", "An epilogue."]
    body = line_break.join(before).encode() + FILE + line_break.join(after).encode()
    check(daemon.post("histogram", body, content_type, bins=4).body, "a.png")


@pytest.mark.parametrize(
    "text",
    [
        base64.encodebytes(FILE),
        base64.encodebytes(FILE).replace(b"\n", b"\r\n"),
        base64.urlsafe_b64encode(FILE).rstrip(b"="),
        b"data:image/svg+xml;charset=utf-8;base64," + base64.b64encode(FILE),
    ],
    ids=["wrapped", "wrapped with returns", "url-safe and unpadded", "mislabelled data URI"],
)
def test_base64_dialects(daemon, text):
    body = json.dumps({"image": text.decode(), "bins": 4}).replace("/", "\\/")
    check(daemon.post("histogram", body, "application/json").body, "0")


def test_base64_of_any_length_and_spacing(daemon, rng):
    for width in [*range(1, 90), 1000]:
        row = rng.bytes(width)
        texts = []
        for encode in (base64.b64encode, base64.urlsafe_b64encode) * 4:
            characters = list(encode(row).decode().rstrip("=" * rng.integers(2)))
            for _ in range(rng.integers(4)):
                characters.insert(rng.integers(len(characters) + 1), rng.choice(list(" \n\t")))
            texts.append("".join(characters))
        body = json.dumps({"image": texts, "width": width, "height": 1, "axis": "columns"})
        if width % 2:  # As .NET and PHP write it.
            body = body.replace("+", "\\u002B").replace("=", "\\u003d").replace("/", "\\/")
        results = daemon.post("profile", body, "application/json").results
        assert [result["profile"] for result in results] == [[{"values": list(row)}]] * 8


def test_any_other_character_in_long_base64_is_refused(daemon):
    strangers = [chr(code) for code in range(1, 256) if not re.match(r"[\w\s+/-]", chr(code), re.A)]
    texts = ["A" * (place % 64) + one + "A" * 200 for place, one in enumerate(strangers)]
    body = json.dumps({"image": ["A" * 200, *texts], "width": 150, "height": 1}, ensure_ascii=False)
    good, *others = daemon.post("minmax", body.encode(), "application/json").results
    assert good["minmax"][0]["max"] == 0
    assert [one["error"]["code"] for one in others] == ["malformed_request"] * len(texts)


def test_json_strings_with_and_without_escapes_keep_their_roles_and_order(daemon):
    def text(value):
        return base64.b64encode(b"P5 1 1 255\n" + bytes([value])).decode()

    def escaped(word):
        return f"\\u{ord(word[0]):04x}{word[1:]}"

    uri = escaped(f"data:;base64,{text(2)}")
    images = f'["{text(1)}", "{uri}", "", "a\\"b\\\\", "{text(3)}"]'
    for name in "image", escaped("image"):
        body = f'{{"reference" : "{text(10)}", "{name}": {images}, "color"\n: "gray"}}'
        results = daemon.post("compare", body, "application/json").results
        assert [one["compare"][0]["l1"] for one in results if "compare" in one] == [9, 8, 7]
        codes = [one["error"]["code"] for one in results[2:4]]
        assert codes == ["unsupported_format", "malformed_request"]


def test_json_with_a_byte_order_mark(daemon):
    text = json.dumps({"image": base64.b64encode(FILE).decode(), "bins": 4}, indent=2) + "\r\n"
    check(
        daemon.post("histogram", text.encode("utf-8-sig"), "application/json; charset=utf-8").body,
        "0",
    )


def test_expect_continue(daemon):
    with daemon.begin(f"{PATH}?bins=4", len(FILE), "Expect: 100-continue") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(FILE)
        check(read_reply(connection).body, "0")


def test_a_connection_serves_on_after_an_error(daemon):
    with daemon.begin("/v1/blur", len(FILE)) as connection:
        connection.sendall(FILE)
        read_reply(connection).check_error("not_found")
        head = (
            f"POST {PATH}?bins=4 HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(FILE)}\r\n\r\n"
        )
        connection.sendall(head.encode() + FILE)
        check(read_reply(connection).body, "0")
