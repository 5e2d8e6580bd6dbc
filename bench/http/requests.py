"""A request to either server, as it is sent."""

from collections.abc import Iterable
from dataclasses import dataclass

BOUNDARY = "------------------------pixgauge5f0c2b9d71e3a648"


@dataclass
class Request:
    path: str
    body: bytes = b""
    content_type: str = "application/octet-stream"


def multipart(path: str, parts: Iterable[tuple[str, bytes]]) -> Request:
    head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="%s"\r\n\r\n'
    pieces = [piece for name, file in parts for piece in ((head % name).encode(), file, b"\r\n")]
    body = b"".join([*pieces, f"--{BOUNDARY}--\r\n".encode()])
    return Request(path, body, f"multipart/form-data; boundary={BOUNDARY}")
