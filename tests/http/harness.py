"""Starts the daemon and talks to it, checking what every reply must hold.

PIXGAUGE_BINARY names the program and PIXGAUGE_TEST_BACKEND its backend.
"""

import http.client
import io
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import contract
import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BINARY = str(Path(os.environ.get("PIXGAUGE_BINARY", ROOT / "build/pixgauge")).resolve())
BACKEND = os.environ.get("PIXGAUGE_TEST_BACKEND", "cpu")
PATIENCE = 120  # Seconds before a wait counts as a hang.

ROLES = ("image", "template", "template_mask", "mask", "reference")
BOUNDARY = "pixgauge-test-7d1a"
MULTIPART = f"multipart/form-data; boundary={BOUNDARY}"
STATUS_OF = {
    "malformed_request": 400,
    "unknown_parameter": 400,
    "invalid_parameter": 400,
    "missing_image": 400,
    "unauthorized": 401,
    "not_found": 404,
    "method_not_allowed": 405,
    "too_large": 413,
    "unsupported_format": 415,
    "corrupt_image": 422,
    "roi_outside_image": 422,
    "incompatible_images": 422,
    "template_too_large": 422,
    "flat_template": 422,
    "non_finite_samples": 422,
    "backend_failure": 500,
    "overloaded": 503,
    "store_unavailable": 503,
    "deadline_exceeded": 504,
    "store_full": 507,
}


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def encode(picture, file_format, **options):
    file = io.BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()


def png(array, **options):
    return encode(Image.fromarray(array), "PNG", **options)


def as_bytes(value):
    if isinstance(value, np.ndarray):
        return npy(value)
    return value if isinstance(value, bytes) else str(value).encode()


def multipart(parts):
    """A body from (name, content) pairs. Content is an array, bytes, text or (file name, those)."""
    pieces = []
    for name, content in parts:
        header = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"'.encode()
        if isinstance(content, tuple):
            header += b'; filename="' + as_bytes(content[0]) + b'"'
            content = content[1]
        pieces += [header, b"\r\n\r\n", as_bytes(content), b"\r\n"]
    return b"".join([*pieces, f"--{BOUNDARY}--\r\n".encode()])


def query(parameters):
    def text(value):
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else value

    return urlencode({name: text(value) for name, value in parameters.items() if value is not None})


def strict_json(body):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    def without_duplicates(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    return json.loads(body.decode(), parse_constant=refuse, object_pairs_hook=without_duplicates)


def check_problem(problem, code, *words):
    """Checks an error object, and that its sentence has each of the words."""
    assert (problem["code"], problem["status"]) == (code, STATUS_OF[code]), problem
    assert problem["type"] and problem["title"]
    assert len(problem["detail"].split()) >= 4, problem
    for word in words:
        assert str(word) in problem["detail"], problem


def wait_for(condition):
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + PATIENCE / 4
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes
    json: dict | None

    @classmethod
    def read(cls, response):
        body = response.read()
        is_json = body and response.headers["Content-Type"].endswith("json")
        return cls(response.status, response.headers, body, strict_json(body) if is_json else None)

    @property
    def results(self):
        assert self.status == 200, self.body
        assert self.headers["Content-Type"] == "application/json"
        return self.json["results"]

    @property
    def array(self):
        assert self.status == 200, self.body
        return np.load(io.BytesIO(self.body))

    def check_error(self, code, *words):
        assert self.status == STATUS_OF[code], self.body[:500]
        assert self.headers["Content-Type"] == "application/problem+json"
        check_problem(self.json, code, *words)


def read_reply(connection):
    """The next reply on a plain socket."""
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Reply.read(response)


def environment(variables=None):
    inherited = {name: value for name, value in os.environ.items() if "PIXGAUGE_" not in name}
    return inherited | (variables or {})


class Daemon:
    """A running pixgauge. Any thread may send requests; each has a connection of its own."""

    program = BINARY
    exit_status = 0

    def __init__(self, *flags, backend=BACKEND, variables=None):
        self.backend = backend
        self.twin = None  # A daemon whose exact answers must be the same bytes.
        self._log, self._log_path = tempfile.mkstemp(prefix="pixgauge-")
        command = [self.program, "--listen", "127.0.0.1:0", "--backend", backend]
        # A loaded machine must not trip the time limits of tests that are not about them.
        command += map(str, ["--timeout", PATIENCE, "--max-wait", PATIENCE, *flags])
        self.process = subprocess.Popen(
            command, stdout=self._log, stderr=self._log, env=environment(variables)
        )
        try:
            self.port = int(wait_for(self._announcement)[1])
        except BaseException:
            self._discard()
            raise
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return Path(self._log_path).read_text(errors="replace")

    def _announcement(self):
        assert self.process.poll() is None, self.log
        return re.search(r"listening on http://\S+:(\d+) ", self.log)

    def _discard(self):
        self.process.kill()
        self.process.wait()
        os.close(self._log)
        os.unlink(self._log_path)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A sanitizer's report, of a leak too, changes the exit status."""
        try:
            when = "when asked to" if self.process.poll() is None else "by itself"
            self.process.terminate()
            status = self.process.wait(PATIENCE)
            cause = signal.strsignal(-status) if status < 0 else f"status {status}"
            if status != self.exit_status:
                raise AssertionError(f"The daemon ended {when} ({cause}):\n{self.log[-20000:]}")
        finally:
            self._discard()

    def send(self, method, path, body=None, headers=None, wide=False):
        """One request. `wide` says that a reply which is a file comes from samples over 16 bits."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, body, headers or {})
            reply = Reply.read(connection.getresponse())
        finally:
            connection.close()
        assert reply.headers["Pixgauge-Backend"] == self.backend
        contract.check_reply(method, path, reply)
        if self.twin and method == "POST" and not wide and not _has_wide_image(reply):
            other = self.twin.send(method, path, body, headers)
            assert (reply.status, reply.body) == (other.status, other.body), "the backends differ"
        return reply

    def get(self, path, headers=None):
        return self.send("GET", path, headers=headers)

    def post(self, operation, body, content_type=None, **parameters):
        """Sends `body` as it is, with the parameters in the query string."""
        headers = {"Content-Type": content_type} if content_type else {}
        wide = _is_wide(body) or parameters.get("dtype", "").endswith(("32", "64"))
        path = f"/v1/{operation}?{query(parameters)}"
        return self.send("POST", path, as_bytes(body), headers, wide)

    def call(self, operation, image, **arguments):
        """Sends the images of each role, one or a list, as multipart; arrays go as .npy."""
        arguments["image"] = image
        parts = []
        for role in ROLES:
            given = arguments.pop(role, None)
            if given is not None:
                parts += [(role, one) for one in (given if isinstance(given, list) else [given])]
        wide = any(_is_wide(content) for _, content in parts)
        path = f"/v1/{operation}?{query(arguments)}"
        return self.send("POST", path, multipart(parts), {"Content-Type": MULTIPART}, wide)

    def measure(self, operation, image, **arguments):
        """The operation's member of the only result, which must have no failure."""
        reply = self.call(operation, image, **arguments)
        (result,) = reply.results
        assert reply.json["failed"] == 0, reply.body
        return result[operation]

    def begin(self, path, length, *header_lines):
        """A socket on which the headers of a POST have been sent."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        size = "Transfer-Encoding: chunked" if length is None else f"Content-Length: {length}"
        lines = [f"POST {path} HTTP/1.1", "Host: localhost", size, *header_lines, "", ""]
        connection.sendall("\r\n".join(lines).encode())
        return connection


def _is_wide(content):
    content = content[1] if isinstance(content, tuple) else content
    return isinstance(content, np.ndarray) and content.itemsize > 2


def _has_wide_image(reply):
    images = [result.get("image", {}) for result in (reply.json or {}).get("results", [])]
    return any(image.get("dtype", "").endswith(("32", "64")) for image in images)
