"""A small HTTP client for loopback, cheap enough to share its cores with the daemon."""

import asyncio
from dataclasses import dataclass


@dataclass
class Answer:
    status: int
    head: bytes
    body: bytes

    @property
    def is_clean_refusal(self) -> bool:
        return self.status == 503 and b"Retry-After" in self.head and b'"overloaded"' in self.body


def post(path: str, body: bytes = b"", content_type: str = "application/octet-stream") -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {content_type}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


class Client:
    """Keeps connections open between requests. Any number of tasks may share it."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        return await asyncio.open_connection("127.0.0.1", self.port)

    async def send(self, request: bytes) -> Answer:
        reader, writer = self.idle.pop() if self.idle else await self.connect()
        writer.write(request)
        try:
            head = await reader.readuntil(b"\r\n\r\n")
        except asyncio.CancelledError:
            writer.transport.abort()  # Leaving is what stops the daemon's work.
            raise
        length = head.partition(b"Content-Length: ")[2].partition(b"\r")[0]
        answer = Answer(int(head[9:12]), head, await reader.readexactly(int(length or 0)))
        if b"Connection: close" in head:
            writer.close()
        else:
            self.idle.append((reader, writer))
        return answer

    async def expect(self, request: bytes, status: int = 200) -> bytes:
        answer = await self.send(request)
        if answer.status != status:
            raise SystemExit(f"Expected {status}, but got {answer.status}: {answer.body[:300]!r}")
        return answer.body

    async def abandon(self, request: bytes) -> None:
        _, writer = await self.connect()
        writer.write(request)
        await writer.drain()
        writer.close()

    def close(self) -> None:
        while self.idle:
            self.idle.pop()[1].close()
