"""Makes the request of a case, from a photograph with a little noise."""

import base64
import functools
import io
import json
from typing import Any

import numpy as np

from bench.decode.make_files import mosaic
from bench.http.requests import Request, multipart
from bench.http.servers import Server
from bench.sweep.cases import OPERATIONS, Case, Shape

TEMPLATE_SIDE = 16


def numpy_type(name: str) -> np.dtype[Any]:
    return np.dtype(f"{name[0].replace('s', 'i')}{int(name[1:]) // 8}")


@functools.cache
def photograph(type_name: str, channels: int) -> Any:
    """It spans the type's range. A twentieth of it is clipped at each end, to give places."""
    dtype = numpy_type(type_name)
    colors = np.asarray(mosaic())[..., [1, 0, 2, 1][:channels]]
    noise = np.random.default_rng(1).random(colors.shape, np.float32)
    levels = np.clip((colors + noise) / 200 - 0.03, 0, 1)
    if dtype.kind == "f":
        return levels.astype(dtype)
    limits = np.iinfo(dtype)
    return (levels.astype(float) * (limits.max - limits.min) + limits.min).astype(dtype)


@functools.lru_cache(8)
def images(type_name: str, channels: int, shape: Shape) -> Any:
    """Indexed by image, row, column and channel."""
    photo = photograph(type_name, channels)
    if shape.count > 1 or min(shape.width, shape.height) <= TEMPLATE_SIDE:
        return np.resize(photo, (shape.count, shape.height, shape.width, channels))
    beyond = [(0, max(0, shape.height - 1080)), (0, max(0, shape.width - 1920)), (0, 0)]
    return np.pad(photo[: shape.height, : shape.width], beyond, "wrap")[None]


def side_image(role: str, image: Any) -> Any:
    height, width, _ = image.shape
    y, x = max(0, height - TEMPLATE_SIDE) // 12, max(0, width - TEMPLATE_SIDE) // 9
    template = image[y : y + TEMPLATE_SIDE, x : x + TEMPLATE_SIDE]
    if role == "template":
        return template
    if role == "reference":
        return np.roll(image, 1)
    # A mask leaves out a grid of small blocks.
    height, width, _ = (image if role == "mask" else template).shape
    rows, columns = np.ogrid[:height, :width]
    return ((rows % 11 < 6) | (columns % 13 < 7)).astype(np.uint8)[..., None]


def npy(image: Any) -> bytes:
    file = io.BytesIO()
    np.save(file, np.ascontiguousarray(image[..., 0] if image.shape[2] == 1 else image))
    return file.getvalue()


def files(case: Case, role: str) -> list[bytes]:
    """Measured images are raw, and the others are .npy, so that nothing is decoded."""
    batch = images(case.type, case.channels, case.shape)
    return (
        [one.tobytes() for one in batch] if role == "image" else [npy(side_image(role, batch[0]))]
    )


def raw_layout(case: Case) -> str:
    shape = case.shape
    return f"width={shape.width}&height={shape.height}&channels={case.channels}&dtype={case.type}"


def rectangle(shape: Shape) -> Shape:
    return Shape(shape.width - 6, shape.height - 6)


def measured_bytes(case: Case) -> int:
    pixels = (rectangle(case.shape) if case.selection == "roi" else case.shape).pixels
    samples = pixels * case.channels * numpy_type(case.type).itemsize
    return samples * (1 + ("reference" in case.roles)) + pixels * ("mask" in case.roles)


def path_of(case: Case) -> str:
    inner = rectangle(case.shape)
    roi = f"&roi=3,3,{inner.width},{inner.height}" if case.selection == "roi" else ""
    return f"/v1/{OPERATIONS[case.operation]}{roi}"


def upload(case: Case) -> Request:
    path = f"{path_of(case)}&{raw_layout(case)}"
    sent = {role: files(case, role) for role in ["image", *case.roles]}
    if case.way == "body":
        return Request(path, sent["image"][0])
    if case.way == "multipart":
        return multipart(path, [(role, file) for role in sent for file in sent[role]])
    members = [
        b'"%s": ["%s"]' % (role.encode(), b'", "'.join(map(base64.b64encode, sent[role])))
        for role in sent
    ]
    return Request(path, b"{%s}" % b", ".join(members), "application/json")


class Store:
    """The images that one server keeps."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.ids: dict[tuple[str, str, int, Shape], list[str]] = {}

    def find(self, case: Case, role: str) -> list[str]:
        key = role, case.type, case.channels, case.shape
        if key not in self.ids:
            path = "/v1/images" + f"?{raw_layout(case)}" * (role == "image")
            request = multipart(path, [("image", file) for file in files(case, role)])
            reply, _ = self.server.send(request.path, request.body, request.content_type)
            self.ids[key] = [result["id"] for result in json.loads(reply)["results"]]
        return self.ids[key]

    def request(self, case: Case) -> Request:
        path = path_of(case) + "".join(f"&{one}_id={self.find(case, one)[0]}" for one in case.roles)
        ids = self.find(case, "image")
        if len(ids) == 1:
            return Request(f"{path}&image_id={ids[0]}")
        return Request(path, json.dumps({"image_id": ids}).encode(), "application/json")
