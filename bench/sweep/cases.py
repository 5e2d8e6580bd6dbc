"""The cases. Each group varies one or two axes around a base, so that every case has neighbours."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

REDUCTIONS = {
    "minmax": "minmax?",
    "places": "minmax?max_locations=100000",
    "histogram": "histogram?",
    "bins": "histogram?bins=65536",
    "stats": "stats?",
    "percentiles": "stats?percentiles=2,50,98",
    "rows": "profile?axis=rows",
    "columns": "profile?axis=columns",
    "compare": "compare?",
    "sharpness": "sharpness?",
    "analyze": "analyze?",
}
MATCHES = {name: f"match?method={name}" for name in ("zncc", "ssd_normed", "sad", "zsad")}
MATCHES["hits"] = "match?threshold=0.9"
OPERATIONS = REDUCTIONS | MATCHES
WITHOUT_BASELINE = ("sad", "zsad", "hits")

TYPES = ("u8", "s8", "u16", "s16", "u32", "s32", "f32", "f64")
WAYS = ("body", "multipart", "json", "stored")


@dataclass(frozen=True)
class Shape:
    width: int
    height: int
    count: int = 1  # Of images.

    @property
    def pixels(self) -> int:
        return self.width * self.height * self.count

    def __str__(self) -> str:
        return f"{self.count}of" * (self.count > 1) + f"{self.width}x{self.height}"


FULL_HD, TINY = Shape(1920, 1080), Shape(32, 32)
# These two lists have about as many pixels as 1080p in each entry.
ODD_SHAPES = [Shape(1913, 1087), Shape(129600, 16), Shape(16, 129600)]
BATCHES = [Shape(360, 360, 16), Shape(90, 90, 256), Shape(23, 23, 4000)]
LINES = [Shape(1_000_000, 1), Shape(1, 1_000_000), Shape(1000, 1000)]
LARGE_SQUARES = [Shape(side, side) for side in (1000, 3163, 10000)]


@dataclass(frozen=True)
class Case:
    operation: str
    type: str = "u8"
    way: str = "stored"
    shape: Shape = FULL_HD
    channels: int = 1
    selection: str = "all"  # Or "roi"; or "mask", which for a match is the template's.
    clients: int = 1

    def __str__(self) -> str:
        words = [self.operation, self.type, self.way, str(self.shape)]
        words += [f"{self.channels}ch"] * (self.channels > 1)
        words += [self.selection] * (self.selection != "all")
        return "/".join(words + [f"{self.clients}clients"] * (self.clients > 1))

    @property
    def roles(self) -> list[str]:
        """Of the images that are sent beside the measured ones."""
        is_match = self.operation in MATCHES
        roles = ["template"] if is_match else ["reference"] if self.operation == "compare" else []
        return roles + ["template_mask" if is_match else "mask"] * (self.selection == "mask")

    @property
    def is_possible(self) -> bool:
        if self.operation == "sharpness" and min(self.shape.width, self.shape.height) < 3:
            return False
        return self.way != "body" or not (self.roles or self.shape.count > 1)


def vary(operations: Iterable[str], **axes: Iterable[Any]) -> list[Case]:
    cases = [
        Case(operation, **dict(zip(axes, values, strict=True)))
        for operation, *values in product(operations, *axes.values())
    ]
    return [case for case in cases if case.is_possible]


def uploaded(operations: Iterable[str], **axes: Iterable[Any]) -> list[Case]:
    """As the body where that is possible, and otherwise as multipart."""
    cases = vary(operations, way=["body", "multipart"], **axes)
    return [case for case in cases if case.way == "body" or case.roles]


MAIN = ("minmax", "histogram", "percentiles", "rows", "columns", "compare", "sharpness", "zncc")
SOME = ("minmax", "histogram", "stats", "compare", "zncc")
CLIENTS = (1, 16, 256)

GROUPS = {
    "types": vary([*REDUCTIONS, "zncc"], type=TYPES) + vary(MATCHES, type=["u8", "u16", "f32"]),
    "ways": vary([*REDUCTIONS, "zncc"], way=WAYS) + vary(["stats"], way=WAYS, type=["u16", "f64"]),
    "shapes": vary([*REDUCTIONS, "zncc", "sad"], shape=[FULL_HD, *ODD_SHAPES])
    + vary(MAIN, shape=LINES)
    + uploaded(["stats"], shape=[FULL_HD, *ODD_SHAPES, *LINES]),
    "channels": vary(MAIN, channels=[1, 3, 4])
    + uploaded(SOME, channels=[1, 3, 4])
    + uploaded(["stats"], type=["u16", "f32"], channels=[1, 3, 4]),
    "batches": vary(SOME, shape=[FULL_HD, *BATCHES], way=["multipart", "stored"])
    + vary(["minmax"], shape=[FULL_HD, *BATCHES], way=["json"])
    + vary(["minmax"], shape=[Shape(32, 32, n) for n in (1, 40, 400, 4000)], way=WAYS),
    "selections": vary([*MAIN, "stats"], type=["u8", "f32"], selection=["all", "roi", "mask"])
    + vary(["stats"], way=["multipart"], selection=["all", "roi", "mask"]),
    "sizes": vary(MAIN, shape=[TINY, *LARGE_SQUARES])
    + uploaded(["analyze", "compare"], shape=[TINY, *LARGE_SQUARES])
    + vary(["minmax"], way=["json"], shape=[TINY, *LARGE_SQUARES])
    + vary(["percentiles"], type=["f32"], shape=[TINY, *LARGE_SQUARES[:2]]),
    "clients": vary(["minmax", "zncc"], clients=CLIENTS)
    + uploaded(["histogram"], shape=[TINY, FULL_HD], clients=CLIENTS)
    + uploaded(["zncc"], clients=CLIENTS),
}
