"""One connection that sends a request again and again, and adds little to its time."""

import re
import socket
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from bench.http.requests import Request
from bench.http.servers import Server


@dataclass
class Exchange:
    seconds: float
    stages: dict[str, float]  # Seconds, from Server-Timing.
    reply: memoryview  # Until the connection's next request.


class Connection:
    def __init__(self, server: Server) -> None:
        self.address = "127.0.0.1", urlsplit(server.url).port
        self.room = bytearray(1 << 20)

    def __enter__(self) -> "Connection":
        self.socket = socket.create_connection(self.address)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def receive(self, filled: int) -> int:
        if count := self.socket.recv_into(memoryview(self.room)[filled:]):
            return filled + count
        raise SystemExit("A server closed the connection before the end of its reply.")

    def send(self, request: Request) -> Exchange:
        head = (
            f"POST {request.path} HTTP/1.1\r\nHost: localhost\r\n"
            f"Content-Type: {request.content_type}\r\nContent-Length: {len(request.body)}\r\n\r\n"
        ).encode()
        pieces = [head + request.body] if len(request.body) < 1 << 16 else [head, request.body]
        start = time.perf_counter()
        for piece in pieces:
            self.socket.sendall(piece)
        filled = self.receive(0)
        while (head_end := self.room.find(b"\r\n\r\n", 0, filled)) < 0:
            filled = self.receive(filled)
        headers = self.room[: head_end + 2].decode()
        end = head_end + 4 + int(headers.partition("Content-Length: ")[2].partition("\r")[0])
        if end > len(self.room):
            self.room = self.room + bytes(end - len(self.room))
        while filled < end:
            filled = self.receive(filled)
        seconds = time.perf_counter() - start
        reply = memoryview(self.room)[head_end + 4 : end]
        if not headers.startswith("HTTP/1.1 200"):
            raise SystemExit(f"{request.path} got {headers[9:12]}: {bytes(reply[:400])!r}")
        stages = re.findall(r"(\w+);dur=([\d.]+)", headers)
        return Exchange(seconds, {name: float(value) / 1e3 for name, value in stages}, reply)
