"""Starts and stops the two servers, on loopback."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
# Without these, page faults on fresh memory slow OpenCV several times on some virtual machines.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 30), "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}
WITHOUT_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Server:
    url: str
    process_ids: list[int]

    def send(
        self, path: str, body: bytes | None = None, content_type: str = ""
    ) -> tuple[bytes, Message]:
        request = urllib.request.Request(self.url + path, body, {"Content-Type": content_type})
        with WITHOUT_PROXY.open(request, timeout=60) as response:
            return response.read(), response.headers

    def processor_seconds(self) -> float:
        lines = [Path(f"/proc/{number}/stat").read_text() for number in self.process_ids]
        ticks = sum(int(field) for line in lines for field in line.split(")")[-1].split()[11:13])
        return ticks / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        lines = [Path(f"/proc/{number}/statm").read_text() for number in self.process_ids]
        return sum(int(line.split()[1]) for line in lines) * os.sysconf("SC_PAGESIZE")

    def peak_resident_bytes(self) -> int:
        files = [Path(f"/proc/{number}/status").read_text() for number in self.process_ids]
        peaks = [int(peak) << 10 for file in files for peak in re.findall(r"VmHWM:\s*(\d+)", file)]
        # Sandboxes report no peak. The daemon keeps its buffers for seconds, so this is near it.
        return sum(peaks) or self.resident_bytes()

    def describe(self) -> str:
        info = json.loads(self.send("/v1/info")[0])
        return f"pixgauge {info['version']} on {info['backend']} ({', '.join(info['devices'])})"

    def settle(self) -> None:
        """Waits for the work that a run left behind, which would count against the next run."""
        for _ in range(1200):
            before = self.processor_seconds()
            time.sleep(0.05)
            if self.processor_seconds() == before:
                return
        raise SystemExit(f"{self.url} is still busy a minute after its load ended.")


@contextmanager
def watched(process: subprocess.Popen[str]) -> Iterator[None]:
    """Stops the daemon afterwards. Another process reads its log, and keeps only the end."""
    command = ["tail", "--bytes=2000"]
    with subprocess.Popen(command, stdin=process.stderr, stdout=subprocess.PIPE, text=True) as tail:
        try:
            yield
        finally:
            process.terminate()
            log = tail.communicate()[0]
            if status := process.wait():
                print(f"The daemon ended with status {status}:\n{log}", file=sys.stderr)


@contextmanager
def pixgauge(program: Path, flags: Sequence[str]) -> Iterator[Server]:
    """The log is on, as by default."""
    command = [str(program.resolve()), *flags, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stderr or []:
                if found := re.search(r"listening on (\S+)", line):
                    with watched(process):
                        yield Server(found[1], [process.pid])
                    return
                print(line, end="", file=sys.stderr)
            raise SystemExit(f"{program} did not start.")
        finally:
            process.kill()


@contextmanager
def baseline(process_count: int) -> Iterator[Server]:
    """Each process has its own socket on one port, so that the kernel shares out connections."""
    port, processes = 0, []
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for _ in range(process_count):
            with socket.create_server(
                ("127.0.0.1", port), backlog=1024, reuse_port=True
            ) as listener:
                port = listener.getsockname()[1]
                process = subprocess.Popen(
                    [sys.executable, "-m", "bench.http.baseline", str(listener.fileno()), folder],
                    pass_fds=[listener.fileno()],
                    stdout=subprocess.PIPE,
                    env=os.environ | KEEP_MEMORY | {"OPENBLAS_NUM_THREADS": "1"},
                )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        if not all(process.stdout and process.stdout.readline() for process in processes):
            raise SystemExit("The baseline did not start.")
        yield Server(f"http://127.0.0.1:{port}", [process.pid for process in processes])
