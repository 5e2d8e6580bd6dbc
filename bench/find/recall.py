"""How often search=pyramid finds the best of search=exhaustive, and how near subpixel=true comes.

Each trial cuts a template out of a real picture. The scene is that picture turned by any angle,
with its contrast lowered and noise added, and laid on a mosaic of the other pictures.
"""

import argparse
import base64
import json
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bench.find.pictures import KINDS, Pixels, load, mosaic
from bench.http import servers

PICTURES = [(kind, name) for kind, names in KINDS.items() for name in names]
LEAST_DEVIATION, NOISE = 10, 2  # In grey levels: of a template, and what is added to the scene.


@dataclass
class Trial:
    kind: str
    scene: Pixels
    template: Pixels
    center: tuple[float, float]
    angle: float


def make_trial(seed: int, size: tuple[int, int], side: int, is_turned: bool = True) -> Trial:
    random = np.random.default_rng(seed)
    kind, name = PICTURES[seed % len(PICTURES)]
    picture, template = load(name), np.zeros(1, np.uint8)
    while template.std() < LEAST_DEVIATION:
        top, left = random.integers(4, np.array(picture.shape) - side - 4)
        template = picture[top : top + side, left : left + side]
    angle = random.uniform(0, 360) * is_turned
    center = random.uniform(0.75 * side, np.array(size) - 0.75 * side)
    middle = np.array([left, top]) + (side - 1) / 2
    matrix = cv2.getRotationMatrix2D((float(middle[0]), float(middle[1])), angle, 1)
    matrix[:, 2] += center - middle
    scene = mosaic(*size, without=name)
    cv2.warpAffine(picture, matrix, size, scene, cv2.INTER_LANCZOS4, cv2.BORDER_TRANSPARENT)
    noisy = 0.85 * scene + 15 + random.normal(0, NOISE, scene.shape)
    scene = noisy.round().clip(0, 255).astype(np.uint8)
    return Trial(kind, scene, template, (center[0], center[1]), angle)


def find(server: servers.Server, trial: Trial, **parameters: object) -> dict[str, Any]:
    def encode(pixels: Pixels) -> str:
        return base64.b64encode(cv2.imencode(".pgm", pixels)[1].tobytes()).decode()

    body = {"image": encode(trial.scene), "template": encode(trial.template), **parameters}
    reply, _ = server.send("/v1/match", json.dumps(body).encode(), "application/json")
    best: dict[str, Any] = json.loads(reply)["results"][0]["match"][0]["best"]
    return best


def measure_recall(server: servers.Server, options: argparse.Namespace) -> None:
    shortfalls = defaultdict(list)  # Of the score, or None where the best is the same.
    for seed in range(options.seed, options.seed + options.trials):
        trial = make_trial(seed, options.size, options.side)
        full, coarse = (
            find(server, trial, angles=options.angles, search=search)
            for search in ("exhaustive", "pyramid")
        )
        for kind in trial.kind, "all":
            shortfalls[kind].append(None if coarse == full else full["score"] - coarse["score"])
    print("| Pictures | Trials | Same best | Largest shortfall of the score |\n|---|---|---|---|")
    for kind in [*KINDS, "all"]:
        misses = [shortfall for shortfall in shortfalls[kind] if shortfall is not None]
        count = len(shortfalls[kind])
        print(f"| {kind} | {count} | {count - len(misses)} | {max(misses, default=0):.2g} |")


def measure_subpixel(server: servers.Server, options: argparse.Namespace) -> None:
    print("| Angles | Trials | Found | Centre, px RMS | Angle, ° RMS |\n|---|---|---|---|---|")
    for angles in "0", "0:357:3":
        errors = []
        for seed in range(options.seed, options.seed + options.trials):
            trial = make_trial(seed, (4 * options.side,) * 2, options.side, angles != "0")
            best = find(server, trial, angles=angles, subpixel=True)
            turn = (best["angle"] - trial.angle + 180) % 360 - 180
            errors.append((math.dist(best["center"], trial.center), turn))
        found = np.array([error for error in errors if error[0] < 2 and abs(error[1]) < 6])
        center, angle = np.sqrt((found**2).mean(0))
        print(f"| {angles} | {len(errors)} | {len(found)} | {center:.3f} | {angle:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built pixgauge")
    parser.add_argument("measure", choices=["recall", "subpixel"])
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--trials", type=int, default=340)
    parser.add_argument("--seed", type=int, default=0, help="of the first trial")
    parser.add_argument("--size", type=int, nargs=2, default=[1920, 1080], help="for recall")
    parser.add_argument("--angles", default="0:359:1", help="for recall")
    parser.add_argument("--side", type=int, default=64, help="of the templates")
    options = parser.parse_args()
    options.size = tuple(options.size)
    flags = ["--backend", options.backend, "--timeout", "60"]
    with servers.pixgauge(options.program, flags) as server:
        (measure_recall if options.measure == "recall" else measure_subpixel)(server, options)


if __name__ == "__main__":
    main()
