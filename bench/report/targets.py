"""The speed that the product should have on an H100 with 16 cores, beside what was measured."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from bench.report.results import Results

FRAMES = "64 × 1080p"
SIDES = (16, 32, 64, 128)
TYPES = ("u8", "s8", "u16", "s16", "u32", "s32", "f32", "f64")
OVER_FLOOR = {
    f"minmax, {FRAMES} u8": 1.25,
    f"minmax, {FRAMES} f32": 1.15,
    "minmax, 1,024 × 256² u8": 1.4,
    "minmax, 8192² u8": 1.4,
    "minmax listing 190,000, 1080p u8": 2.5,
    f"minmax listing 190,000, {FRAMES} u8": 3.5,
    f"histogram of 256, {FRAMES} u8": 1.15,
    "histogram of 256, 8192² u8": 1.15,
    **{f"histogram of {n}, {FRAMES} {kind}": 1.5 for n in (256, 4096) for kind in ("u16", "f32")},
    f"analyze, {FRAMES} u8": 1.5,
}
OVER_FLOOR_FOR_ANY_TYPE = {
    "stats": 1.3,
    "profile of rows": 1.3,
    "profile of columns": 1.3,
    "compare": 1.3,
    "sharpness": 1.5,
}
OVER_BASELINE = {
    "histogram-raw": 3.5,
    "histogram-small-png": 2,
    "histogram-png": 3,
    "histogram-jpeg": 1.4,
    "histogram-jpeg-fast": 6,
    "match-raw": 30,
    "match-png": 14,
    "match-jpeg": 30,
    "match-jpeg-fast": 100,
}


@dataclass
class Target:
    work: str
    measure: str
    measured: float
    least: float = 0
    most: float = math.inf


def reductions(results: Results) -> Iterator[Target]:
    for row, most in OVER_FLOOR.items():
        yield Target(row, "÷ floor", results.cell("kernels", row, "Slowest ÷ floor"), most=most)
    for work, most in OVER_FLOOR_FOR_ANY_TYPE.items():
        rows = [f"{work}, {FRAMES} {kind}" for kind in TYPES]
        worst = max(results.cell("kernels", row, "Slowest ÷ floor") for row in rows)
        yield Target(f"{work}, {FRAMES}, the worst type", "÷ floor", worst, most=most)


def matching(results: Results) -> Iterator[Target]:
    time, over_npp = results.search_time, results.search_over_npp
    squares = [f"{side}x{side}" for side in SIDES]
    for square, least in zip(squares, (25, 40, 90, 140), strict=True):
        yield Target(f"zncc {square}", "NPP ÷ ours", over_npp(square), least)
    for odd, square in ("17x9", "32x32"), ("45x31", "64x64"), ("200x20", "256x256"):
        yield Target(f"zncc {odd}", f"÷ {square}", time(odd) / time(square), most=1)
    for variant, most in ("zncc RGB", 3), ("zncc masked", 4), ("zncc u16", 5):
        worst = max(time(square, variant) / time(square) for square in squares)
        yield Target(f"{variant}, the worst size", "÷ grey u8", worst, most=most)
    yield Target("zncc f32 64x64", "NPP ÷ ours", over_npp("64x64", "zncc f32"), 10)
    yield Target("zncc, 100 of 32x32", "NPP ÷ ours", over_npp("32x32", "zncc of 100"), 110)
    floor = results.after("kernels", "vabsdiff4, is")
    yield Target("sad 32x32", "÷ floor", time("32x32", "sad") / floor, most=2)
    for search, most in ("exhaustive", 100), ("pyramid", 5):
        row = f"360 angles of 64², {search}"
        yield Target(row, "ms", results.cell("find", row, "Median"), most=most)


def end_to_end(results: Results) -> Iterator[Target]:
    for row, least in OVER_BASELINE.items():
        yield Target(row, "rate ÷ baseline", results.cell("http", row, "Ratio"), least)
    for row, least, most in ("stored-minmax", 80_000, 150), ("stored-match", 14_000, 250):
        yield Target(row, "a second", results.cell("http", row, "pixgauge, /s"), least)
        median = results.cell("http", row, "One client's median, µs")
        yield Target(f"{row}, one client", "µs", median, most=most)
    yield Target("Printing 100,000 locations", "ms", results.after("http", "locations:"), most=3)
    yield Target("The idle CPU daemon", "MB", results.after("http", "daemon holds"), most=30)


def processor(results: Results) -> Iterator[Target]:
    for (part, row), cells in results.rows.items():
        if part == "cpu" and "Target" in cells:
            least = results.cell(part, row, "Target")
            yield Target(f"CPU {row}", "OpenCV ÷ ours", results.over_opencv(row), least)
    yield Target("Decoding a PNG photograph", "libpng ÷ ours", results.over_libpng("photo.png"), 3)


def print_targets(results: Results) -> None:
    print("## Targets\n\n| Work | Measure | Measured | Target | |\n|---|---|--:|--:|---|")
    tables = reductions, matching, end_to_end, processor
    targets = [target for table in tables for target in table(results)]
    measured = [target for target in targets if not math.isnan(target.measured)]
    for one in measured:
        figure = f"{one.measured:,.{2 if one.measured < 100 else 0}f}"
        bound = f"≥ {one.least:,g}" if one.least else f"≤ {one.most:,g}"
        verdict = "" if one.least <= one.measured <= one.most else "missed"
        print(f"| {one.work} | {one.measure} | {figure} | {bound} | {verdict} |")
    if len(measured) < len(targets):
        print(f"\n{len(targets) - len(measured)} more have no saved result.")
