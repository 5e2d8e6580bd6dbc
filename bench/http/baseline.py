"""One process of the service that a team would write instead: aiohttp and OpenCV.

Its argument is the file descriptor of a listening socket. To give it its best, it runs on uvloop,
checks nothing, copies little, and splits multipart bodies in place.
"""

import socket
import sys
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import uvloop
from aiohttp import web


def parts(body: bytes) -> Iterator[memoryview]:
    delimiter = b"\r\n" + body[: body.index(b"\r\n")]
    end = 0
    while not body.startswith(delimiter + b"--", end):
        start = body.index(b"\r\n\r\n", end) + 4
        end = body.index(delimiter, start)
        yield memoryview(body)[start:end]


def decode(file: bytes | memoryview, width: str | None = None) -> Any:
    samples = np.frombuffer(file, np.uint8)
    return samples.reshape(-1, int(width)) if width else cv2.imdecode(samples, cv2.IMREAD_UNCHANGED)


async def histogram(request: web.Request) -> web.Response:
    image = decode(await request.read(), request.query.get("width"))
    channels = [2, 1, 0] if image.ndim == 3 else [0]
    counts = [cv2.calcHist([image], [channel], None, [256], [0, 256]) for channel in channels]
    result = [{"counts": channel.ravel().astype(int).tolist()} for channel in counts]
    return web.json_response({"results": [{"histogram": result}]})


async def match(request: web.Request) -> web.Response:
    image, template = parts(await request.read())
    scores = cv2.matchTemplate(
        decode(image, request.query.get("width")), decode(template), cv2.TM_CCOEFF_NORMED
    )
    _, score, _, (x, y) = cv2.minMaxLoc(scores)
    return web.json_response({"results": [{"match": [{"best": {"x": x, "y": y, "score": score}}]}]})


def main() -> None:
    cv2.setNumThreads(1)
    application = web.Application(client_max_size=1 << 29, handler_args={"read_bufsize": 1 << 23})
    application.add_routes([web.post("/v1/histogram", histogram), web.post("/v1/match", match)])
    listener = socket.socket(fileno=int(sys.argv[1]))
    loop = uvloop.new_event_loop()
    web.run_app(application, sock=listener, loop=loop, access_log=None, print=None, backlog=1024)


if __name__ == "__main__":
    main()
