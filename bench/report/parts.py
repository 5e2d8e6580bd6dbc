"""The benchmark programs, and how each is called."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Command = list[str | Path]
DECODED_FILES = ("photo.png", "photo-grey.png", "screen.png", "photo.jpg")


@dataclass
class Tools:
    build: Path
    scratch: Path
    wrk: str

    def mosaic(self) -> Path:
        file = self.scratch / "mosaic.png"
        subprocess.run(python("find.pictures", file), check=True)
        return file

    def files(self) -> list[Path]:
        subprocess.run(python("decode.make_files", self.scratch), check=True)
        return [self.scratch / name for name in DECODED_FILES]


@dataclass
class Part:
    title: str
    method: str
    command: Callable[[Tools], Command]


def python(module: str, *arguments: str | Path) -> Command:
    return [sys.executable, "-u", "-m", f"bench.{module}", *arguments]


PARTS = {
    "kernels": Part(
        "Kernels",
        "Medians between CUDA events, with the pixels on the GPU and never in its cache. The floor "
        "only reads the same bytes. NPP and CUB are called for each image.",
        lambda tools: [tools.build / "bench_gpu", tools.mosaic()],
    ),
    "find": Part(
        "Finding objects",
        "Whole calls on a photograph, with the upload and the rendering of poses.",
        lambda tools: [tools.build / "bench_find", "cuda", tools.mosaic()],
    ),
    "http": Part(
        "Over HTTP",
        "wrk over loopback, on the same cores. The baseline is aiohttp and OpenCV, with a process "
        "for each core.",
        lambda tools: python("http", "--daemon", tools.build / "pixgauge", "--wrk", tools.wrk),
    ),
    "cpu": Part(
        "The CPU backend",
        "The shortest processor time of many runs, on photographs.",
        lambda tools: python("cpu.against_opencv", tools.build / "bench_cpu", "--content=photos"),
    ),
    "decode": Part(
        "Decoding",
        "Shortest processor times on one thread, from memory into reused memory.",
        lambda tools: [tools.build / "bench_decode", *tools.files()],
    ),
}
