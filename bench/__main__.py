"""Runs the benchmarks, holds the results against their targets, and draws the chart.

Run it from the root of the checkout, as python -m bench. Each part's tables are printed, and saved
in the results folder. The targets and the chart come from whatever that folder then holds.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.report.chart import draw_chart
from bench.report.parts import PARTS, Tools
from bench.report.results import Results
from bench.report.targets import print_targets


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="*", default=list(PARTS), help="or none, to use the saved results alone")
    add("--build", type=Path, default=Path("build"), help="the folder of the built programs")
    add("--results", type=Path, default=Path("build/results"), help="a folder for the tables")
    add("--chart", type=Path, help="where to draw it, if not among the results")
    add("--wrk", default="wrk", help="the load generator")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*PARTS, "none"}:
        parser.error(f"there is no part {unknown.pop()}; the parts are {', '.join(PARTS)}")
    return options


def run_part(name: str, tools: Tools, results: Path) -> bool:
    """A part that fails leaves its saved results as they were."""
    part = PARTS[name]
    lines = [f"## {part.title}\n\n{part.method}\n\n"]
    print(lines[0], end="", flush=True)
    try:
        with subprocess.Popen(part.command(tools), stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout or []:
                print(line, end="", flush=True)
                lines.append(line)
    except FileNotFoundError as error:
        print(f"{error.filename} is missing. Build with -DPIXGAUGE_BENCH=ON.\n", file=sys.stderr)
        return False
    print()
    if not process.returncode:
        (results / f"{name}.md").write_text("".join(lines))
    return not process.returncode


def main() -> None:
    options = read_options()
    options.results.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(options.build.resolve(), Path(scratch), options.wrk)
        wanted = [name for name in options.parts if name in PARTS]
        failed = [name for name in wanted if not run_part(name, tools, options.results)]
    results = Results(options.results)
    print_targets(results)
    if svg := draw_chart(results):
        chart = options.chart or options.results / "speed.svg"
        chart.write_text(svg)
        print(f"\nThe chart is {chart}.")
    if failed:
        raise SystemExit(f"These parts failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
