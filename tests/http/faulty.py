"""The daemon of tests/faults, whose pretended GPUs and heap fail on demand, and shared probes."""

import ctypes
import mmap
import os
import re
import tempfile
from pathlib import Path

import pytest
from harness import BACKEND, BINARY, Daemon, wait_for

# CI also runs the tests with the ThreadSanitizer build as both programs.
PROGRAM = Path(os.environ.get("PIXGAUGE_FAULTY", Path(BINARY).with_name("pixgauge_faulty")))
BRIEF, LONG = 100, 5000  # Sides of images that are brief and long work.


class Controls(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in ("fail_from", "fail_until", "allocations", "is_released", "held", "uploaded")
    )


class FaultyDaemon(Daemon):
    program = str(PROGRAM.resolve())

    def __init__(self, *flags):
        if not PROGRAM.exists():
            pytest.skip(f"{PROGRAM} is not built")
        with tempfile.NamedTemporaryFile() as file:
            file.truncate(ctypes.sizeof(Controls))
            self.controls = Controls.from_buffer(mmap.mmap(file.fileno(), 0))
            super().__init__(*flags, backend="cpu", variables={"FAULT_CONTROLS": file.name})

    def provoke(self, fault, side=BRIEF, *header_lines):
        """A connection whose request has been sent, with pixels that cause the fault."""
        path = f"/v1/minmax?width={side}&height={side}"
        connection = self.begin(path, side * side, *header_lines)
        connection.sendall(pixels_for(fault, side))
        return connection

    def hold(self, side=BRIEF, fault="hold"):
        """The same, once a lane is at work on it. That lasts until `release`, or it is stopped."""
        before = self.controls.held
        connection = self.provoke(fault, side)
        wait_for(lambda: self.controls.held > before)
        return connection

    def release(self):
        self.controls.is_released = 1


def pixels_for(fault, side=BRIEF):
    return f"FAULT:{fault}".encode().ljust(side * side, b"\0")


# The arguments of a job that a lane holds.
HELD = {"parts": [("image", pixels_for("hold"))], "width": BRIEF, "height": BRIEF}


def metric(daemon, name, **labels):
    """The sum of the series that have these labels."""
    lines = re.findall(
        rf"(?m)^pixgauge_{name}({{.*}})? (\S+)$", daemon.get("/metrics").body.decode()
    )
    wanted = [f'{label}="{value}"' for label, value in labels.items()]
    return sum(float(value) for found, value in lines if all(one in found for one in wanted))


def wait_until_empty(daemon):
    wait_for(lambda: metric(daemon, "requests_in_progress") == metric(daemon, "memory_bytes") == 0)


def real_card(*flags):
    return Daemon(*flags) if BACKEND == "cuda" else pytest.skip("the tests run on the CPU")
