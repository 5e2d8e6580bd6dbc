"""Puts a daemon of its own under strain on loopback, and checks what it promises.

Run it from the root of the checkout, as python -m bench.load. It needs NumPy and Pillow.
"""

import argparse
import asyncio
import resource
import shlex
from pathlib import Path

from bench.http.servers import pixgauge
from bench.load.client import Client
from bench.load.scenarios import SCENARIOS

LONGEST_SECONDS = 1800  # For one scenario.


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench.load",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("scenarios", nargs="*", default=list(SCENARIOS), help="which to run")
    add("--daemon", type=Path, default=Path("build/pixgauge"), help="the program")
    add("--flags", type=shlex.split, default="", help="for the daemon, as in --flags='--threads 8'")
    add("--memory", type=int, default=256, help="the daemon's budget, in MiB")
    add("--seconds", type=float, default=16, help="for each timed run")
    add("--requests", type=int, default=10**6, help="in the soak")
    add("--side", type=int, default=16, help="of the overload's template; raise it for a GPU")
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(SCENARIOS):
        parser.error(f"there is no {unknown.pop()}, only {', '.join(SCENARIOS)}")
    return options


async def run(name: str, options: argparse.Namespace) -> bool:
    print(f"{name}: {SCENARIOS[name].__doc__}", flush=True)
    flags = ["--memory", f"{options.memory}M", "--job-ttl", "1", *options.flags]
    with pixgauge(options.daemon, flags) as server:
        client = Client(int(server.url.rpartition(":")[2]))
        kept = await asyncio.wait_for(SCENARIOS[name](server, client, options), LONGEST_SECONDS)
        client.close()
    print("  passed" if kept else "  FAILED", flush=True)
    return kept


def main() -> None:
    options = read_options()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    outcomes = [asyncio.run(run(name, options)) for name in options.scenarios]
    raise SystemExit(not all(outcomes))


if __name__ == "__main__":
    main()
