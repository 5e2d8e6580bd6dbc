#!/usr/bin/env python3
"""Times one thread of OpenCV and the CPU backend on the same pixels, and prints the ratios.

Each time is the shortest of many, with the two sides taking turns.
On one thread it is processor time.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import numpy.typing as npt
import skimage.data

Pixels = npt.NDArray[np.uint8]

WIDTH, HEIGHT = 1920, 1080
# Without these, glibc returns OpenCV's buffers after each call, and it pays for page faults.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(1 << 30), "MALLOC_TRIM_THRESHOLD_": str(1 << 31)}


@dataclass(frozen=True)
class Work:
    operation: str
    target: float
    channels: int = 1
    side: int = 0
    masked: bool = False

    def __str__(self) -> str:
        if not self.side:
            return self.operation
        colors = "RGB" if self.channels == 3 else "grey"
        return f"{self.operation} {colors}{' masked' * self.masked} {self.side}²"


SIDES = (16, 32, 64, 128)
WORKS = [
    Work("minmax", 1),
    Work("stats", 1),
    Work("histogram", 1.3),
    *(Work("zncc", 1.5, 1, side) for side in SIDES),
    *(Work("zncc", 4, 3, side, masked) for masked in (False, True) for side in SIDES),
]


def noise(*shape: int) -> Pixels:
    return np.random.default_rng(1).integers(0, 256, shape, dtype=np.uint8)


def mosaic() -> Pixels:
    names = ("coffee", "chelsea", "rocket", "astronaut", "immunohistochemistry")
    cell = (WIDTH // 3, HEIGHT // 3)
    cells = [cv2.resize(getattr(skimage.data, names[index % 5])(), cell) for index in range(9)]
    return np.vstack([np.hstack(cells[start : start + 3]) for start in (0, 3, 6)]).astype(np.uint8)


def make_image(content: str, channels: int) -> Pixels:
    shape = (HEIGHT, WIDTH, channels)
    if content == "photos":
        rgb = mosaic()
        pixels = rgb if channels == 3 else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        return np.asarray(pixels, np.uint8).reshape(shape)
    return noise(*shape) if content == "noise" else np.full(shape, 128, np.uint8)


def opencv_call(work: Work, content: str, image: Pixels) -> Callable[[], object]:
    """The template and its mask are made as in workload.c."""
    if work.operation == "minmax":
        return lambda: cv2.minMaxLoc(image)
    if work.operation == "stats":
        return lambda: cv2.meanStdDev(image)
    if work.operation == "histogram":
        return lambda: cv2.calcHist([image], [0], None, [256], [0, 256])
    side = work.side
    top, left = (HEIGHT - side) // 2, (WIDTH - side) // 2
    crop = image[top : top + side, left : left + side].copy()
    template = noise(*crop.shape) if content == "flat" else crop
    offsets = (np.arange(side) + 0.5) / side - 0.5
    mask = (np.hypot(offsets, offsets[:, None]) < 0.5).astype(np.uint8) if work.masked else None
    scores = np.empty((HEIGHT - side + 1, WIDTH - side + 1), np.float32)
    return lambda: cv2.minMaxLoc(
        cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED, scores, mask)
    )


def time_call(call: Callable[[], object], seconds: float) -> float:
    shortest, end = math.inf, time.perf_counter() + seconds
    while True:
        start = time.thread_time()
        call()
        shortest = min(shortest, 1000 * (time.thread_time() - start))
        if time.perf_counter() > end:
            return shortest


def time_backend(options: argparse.Namespace, work: Work, content: str) -> dict[str, float]:
    settings = {
        "operation": work.operation,
        "size": f"{WIDTH}x{HEIGHT}",
        "channels": work.channels,
        "content": content,
        "mask": "yes" if work.masked else "no",
        "template": work.side,
    }
    words = [f"{name}={value}" for name, value in settings.items()]
    table = subprocess.check_output(
        [options.program, *words, f"seconds={options.seconds}", f"sets={options.sets}"], text=True
    )
    heading, _, row = (line.strip("| ").split(" | ") for line in table.splitlines())
    cells = zip(heading, row, strict=True)
    return {name: float(cell) for name, cell in cells if name not in settings}


def time_both(options: argparse.Namespace, work: Work, content: str) -> dict[str, float]:
    image = make_image(content, work.channels)
    call = opencv_call(work, content, image)
    turns = []
    with tempfile.NamedTemporaryFile() as file:
        image.tofile(file.name)
        source = content if content == "flat" else file.name
        for _ in range(options.turns):
            ours = time_backend(options, work, source)
            turns.append({"OpenCV": time_call(call, options.seconds), **ours})
    return {name: min(turn[name] for turn in turns) for name in turns[0]}


def main() -> None:
    if any(name not in os.environ for name in ALLOCATOR):
        os.execve(sys.executable, [sys.executable, *sys.argv], {**ALLOCATOR, **os.environ})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built bench_cpu")
    parser.add_argument("--only", default="", help="only work whose name has this text")
    contents = ["noise", "flat", "photos"]
    parser.add_argument("--content", nargs="+", choices=contents, default=contents)
    parser.add_argument("--seconds", type=float, default=0.15, help="for each side's turn")
    parser.add_argument("--sets", default="", help="only these columns, as in avx2,all")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    cv2.ocl.setUseOpenCL(False)

    print(f"OpenCV {cv2.__version__}, {WIDTH}x{HEIGHT} u8: ms (OpenCV's time over ours).")
    print("Every column is one thread, but `all`, which is the best set on all cores.\n")
    rows = [(work, each) for work in WORKS if options.only in str(work) for each in options.content]
    for index, (work, content) in enumerate(rows):
        times = time_both(options, work, content)
        peer = times.pop("OpenCV")
        if index == 0:
            print(f"| Work | Content | Target | OpenCV | {' | '.join(times)} |")
            print("|---" * (4 + len(times)) + "|")
        cells = " | ".join(f"{ours:.3g} ({peer / ours:.1f}x)" for ours in times.values())
        print(f"| {work} | {content} | {work.target:g}x | {peer:.3g} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
