"""Decoding on one thread beside cv2.imdecode, for every format, with time and peak memory.

Run it from the root of the checkout, as python -m bench.decode.against_opencv. OpenCV reads no
.npy, so there the peer is numpy.load, with a conversion to the type that pixgauge measures.
"""

import argparse
import io
import math
import os
import subprocess
import sys
import time
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from bench.decode.make_files import mosaic
from bench.decode.variants import WRITERS, Pixels
from bench.http.servers import KEEP_MEMORY

FEWEST_RUNS, SECONDS_PER_FILE = 3, 0.3


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench.decode.against_opencv",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", default=["*"], help="names or patterns, as in 'tiff-*' png")
    add("--program", default="build/bench_decode", help="the program that times pixgauge")
    add("--megapixels", type=float, nargs="+", default=[2, 20], help="the sizes of the pictures")
    add("--keep", type=Path, help="a folder that keeps the files for the next run")
    return parser.parse_args()


def picture(megapixels: float) -> Pixels:
    """The mosaic, repeated to about this size. Each copy is shifted, or rows would compress."""
    width = round(math.sqrt(megapixels * 1e6 * 16 / 9) / 8) * 8
    height = round(megapixels * 1e6 / width)
    tile = np.asarray(mosaic())
    copies = [np.roll(tile, 37 * index, axis=0) for index in range(width // 1920 + 1)]
    return np.tile(np.hstack(copies), (height // 1080 + 1, 1, 1))[:height, :width].copy()


def decode(file: bytes) -> Pixels | None:
    if not file.startswith(b"\x93NUMPY"):
        return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED)
    array: Pixels = np.load(io.BytesIO(file))
    return array.astype(np.float32 if array.dtype.kind == "f" else np.uint8, copy=False)


def peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def time_peer(path: str) -> None:
    """Runs in a process of its own, so that the peak is that of one file."""
    cv2.setNumThreads(1)
    file, before = Path(path).read_bytes(), peak_megabytes()
    times: list[float] = []
    while len(times) < FEWEST_RUNS or sum(times) < SECONDS_PER_FILE:
        start = time.thread_time()
        if decode(file) is None:
            raise SystemExit(f"OpenCV does not read {path}.")
        times.append(time.thread_time() - start)
    print(1e3 * min(times), peak_megabytes() - before)


def measure(program: str, path: Path) -> str:
    ours = subprocess.check_output([program, "--alone", path], text=True).split()[-2:]
    code = f"from bench.decode.against_opencv import time_peer; time_peer({str(path)!r})"
    theirs = subprocess.check_output([sys.executable, "-c", code], env=os.environ | KEEP_MEMORY)
    our_time, our_peak, their_time, their_peak = map(float, [*ours, *theirs.decode().split()])
    return (
        f"{our_time:.3f} | {their_time:.3f} | {their_time / max(our_time, 1e-3):.2f} "
        f"| {our_peak:.0f} | {their_peak:.0f}"
    )


def main() -> None:
    options = read_options()
    names = [name for name in WRITERS if any(fnmatch(name, wanted) for wanted in options.rows)]
    pictures = {size: picture(size) for size in options.megapixels}
    print("| File | Megapixels | pixgauge, ms | Peer, ms | Ratio | pixgauge, MB | Peer, MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as scratch:
        for name in names:
            for size, rgb in pictures.items():
                path = Path(options.keep or scratch, f"{name}-{size:g}")
                if not path.exists():
                    path.parent.mkdir(exist_ok=True)
                    path.write_bytes(WRITERS[name](rgb))
                print(f"| {name} | {size:g} | {measure(options.program, path)} |", flush=True)
                if not options.keep:
                    path.unlink()


if __name__ == "__main__":
    main()
