"""Draws how many times as fast as its peers the product is, as bars on a logarithmic scale."""

import math
from html import escape

from bench.report.results import Results
from bench.report.targets import FRAMES, SIDES

Bars = dict[str, float]

WIDTH, MARGIN, BARS_LEFT, BARS_RIGHT = 760, 16, 270, 700
ROW, BAR, GROUP_GAP = 20, 13, 14
TICKS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
# It has its own background, so that it is readable where the page's theme is not the system's.
STYLE = """
svg { font: 13px system-ui, sans-serif; --page: #fff; --ink: #1f2328; --faint: #59636e;
      --grid: #d8dee4; --bar: #2a72c8 }
@media (prefers-color-scheme: dark) {
svg { --page: #0d1117; --ink: #e6edf3; --faint: #9aa4af; --grid: #30363d; --bar: #4c97ee } }
text { fill: var(--ink) } line { stroke: var(--grid) } rect { fill: var(--bar) }
.page { fill: var(--page) } .faint { fill: var(--faint) } .title { font-weight: 600 }
.tick { fill: var(--faint); text-anchor: middle }
.value { stroke: var(--page); stroke-width: 4px; paint-order: stroke }
"""
REQUESTS = {
    "histogram, raw grey": "histogram-raw",
    "histogram, PNG": "histogram-png",
    "histogram, JPEG": "histogram-jpeg",
    "histogram, JPEG with jpeg=fast": "histogram-jpeg-fast",
    "match, raw grey": "match-raw",
    "match, PNG": "match-png",
    "match, JPEG": "match-jpeg",
    "match, JPEG with jpeg=fast": "match-jpeg-fast",
}
REDUCTIONS = {
    "minmax, 64 of 1080p": f"minmax, {FRAMES} u8",
    "stats, 64 of 1080p": f"stats, {FRAMES} u8",
    "histogram, 64 of 1080p": f"histogram of 256, {FRAMES} u8",
    "histogram, one of 8192²": "histogram of 256, 8192² u8",
}
ON_THE_CPU = ("minmax", "stats", "histogram", "zncc grey 64²", "zncc RGB 64²")


def measured_groups(results: Results) -> dict[str, Bars]:
    kernels = {name: results.reduction_over_peers(row) for name, row in REDUCTIONS.items()}
    kernels |= {f"match, {n}² template": results.search_over_npp(f"{n}x{n}") for n in SIDES}
    groups = {
        "GPU kernels, against the faster of NPP and CUB": kernels,
        "Requests a second, against aiohttp with OpenCV": {
            name: results.cell("http", row, "Ratio") for name, row in REQUESTS.items()
        },
        "One CPU thread, against OpenCV": {
            row.replace("zncc", "match,"): results.over_opencv(row) for row in ON_THE_CPU
        },
    }
    return {
        title: measured
        for title, bars in groups.items()
        if (measured := {name: ratio for name, ratio in bars.items() if not math.isnan(ratio)})
    }


def text(x: float, y: float, words: str, kind: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{kind}">{escape(words)}</text>'


def times(ratio: float) -> str:
    return f"{ratio:.{int(ratio < 9.95)}f}×"


def draw_chart(results: Results) -> str:
    """Empty if nothing in it was measured."""
    groups = measured_groups(results)
    ratios = [ratio for bars in groups.values() for ratio in bars.values()]
    if not ratios:
        return ""
    low, high = min(1, 0.95 * min(ratios)), max(2, *ratios)

    def place(ratio: float) -> float:
        return BARS_LEFT + (BARS_RIGHT - BARS_LEFT) * math.log(ratio / low, high / low)

    ticks = [tick for tick in TICKS if tick <= high]
    title = "How many times as fast pixgauge is"
    notes = ", ".join(filter(None, [results.card(), "8-bit 1080p images unless stated"]))
    shapes = [text(MARGIN, 26, title, "title"), text(MARGIN, 45, notes, "faint")]
    y = 50
    for heading, bars in groups.items():
        y += GROUP_GAP + ROW
        shapes.append(text(MARGIN, y, heading, "title"))
        shapes += [
            f'<line x1="{x:.0f}" x2="{x:.0f}" y1="{y + 6}" y2="{y + 6 + ROW * len(bars)}"/>'
            for x in map(place, ticks)
        ]
        for name, ratio in bars.items():
            y += ROW
            left, right = sorted([place(1), place(ratio)])
            shapes += [
                text(MARGIN, y, name),
                f'<rect x="{left:.0f}" y="{y - 11}" width="{right - left:.0f}" height="{BAR}"/>',
                text(right + 6, y, times(ratio), "value"),
            ]
    shapes += [text(place(tick), y + 24, f"{tick}×", "tick") for tick in ticks]
    shapes.append(text(MARGIN, y + 24, "Logarithmic scale", "faint"))
    height = y + 24 + MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}">',
        f"<title>{title}</title>\n<style>{STYLE}</style>",
        '<rect class="page" width="100%" height="100%" rx="6"/>',
        *shapes,
        "</svg>\n",
    ]
    return "\n".join(lines).replace(' class=""', "")
