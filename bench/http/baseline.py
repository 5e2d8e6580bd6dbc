"""One process of the service that a team would write instead: aiohttp and OpenCV.

Its arguments are the file descriptor of a listening socket, and a folder for stored images. To give
it its best, it runs on uvloop, checks nothing, copies little, and splits multipart bodies in place.
"""

import base64
import functools
import io
import json
import socket
import sys
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import uvloop
from aiohttp import web

from bench.http.baseline_operations import Inputs, measure

ROLES = ("image", "template", "template_mask", "mask", "reference")
NPY_HEADER_BYTES = 128


def parts(body: bytes) -> Iterator[tuple[str, memoryview]]:
    delimiter = b"\r\n" + body[: body.index(b"\r\n")]
    end = 0
    while not body.startswith(delimiter + b"--", end):
        start = body.index(b"\r\n\r\n", end) + 4
        name = body[end:start].split(b'"')[1].decode()
        end = body.index(delimiter, start)
        yield name, memoryview(body)[start:end]


def decode(file: bytes | memoryview, layout: Mapping[str, str]) -> Any:
    if "width" in layout:
        kind, bits = layout.get("dtype", "u8")[0], int(layout.get("dtype", "u8")[1:])
        samples = np.frombuffer(file, f"{kind.replace('s', 'i')}{bits // 8}")
        image = samples.reshape(int(layout["height"]), int(layout["width"]), -1)
        return image[..., 0] if image.shape[2] == 1 else image
    if file[:6] == b"\x93NUMPY":
        header = io.BytesIO(file[8:NPY_HEADER_BYTES])
        shape, _, dtype = np.lib.format.read_array_header_1_0(header)
        return np.frombuffer(file, dtype, offset=NPY_HEADER_BYTES).reshape(shape)
    return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED)


@functools.cache
def stored(name: str) -> Any:
    return np.load(Path(sys.argv[2], f"{name}.npy"))


def store(image: Any) -> dict[str, str]:
    name = uuid.uuid4().hex
    np.save(Path(sys.argv[2], f"{name}.npy"), image)
    return {"id": name}


async def answer(request: web.Request) -> web.Response:
    body, query = await request.read(), request.query
    ids = {role: [query[f"{role}_id"]] for role in ROLES if f"{role}_id" in query}
    files: list[tuple[str, bytes | memoryview]] = [("image", body)] if body else []
    if request.content_type == "multipart/form-data":
        files = list(parts(body))
    elif request.content_type == "application/json":
        members = json.loads(body)
        files = [(role, base64.b64decode(one)) for role in ROLES for one in members.get(role, [])]
        ids["image"] = members.get("image_id", [])
    pictures = [(role, decode(file, query if role == "image" else {})) for role, file in files]
    pictures += [(role, stored(name)) for role, names in ids.items() for name in names]
    images = [picture for role, picture in pictures if role == "image"]
    operation = request.match_info["operation"]
    if operation == "images":
        return web.json_response({"results": [store(image) for image in images]})
    inputs = Inputs(query, **{role: picture for role, picture in pictures if role != "image"})
    return web.json_response({"results": [measure(operation, image, inputs) for image in images]})


def main() -> None:
    cv2.setNumThreads(1)
    application = web.Application(client_max_size=1 << 29, handler_args={"read_bufsize": 1 << 23})
    application.add_routes([web.post("/v1/{operation}", answer)])
    listener = socket.socket(fileno=int(sys.argv[1]))
    loop = uvloop.new_event_loop()
    print(flush=True)  # It is ready.
    web.run_app(
        application,
        sock=listener,
        loop=loop,
        access_log=None,
        print=None,
        backlog=1024,
        handler_cancellation=True,
    )


if __name__ == "__main__":
    main()
