import contextlib
import os
import zlib

import numpy as np
import pytest

pytest.register_assert_rewrite("contract", "harness", "oracle")

from harness import BACKEND, Daemon  # noqa: E402

os.environ["no_proxy"] = "127.0.0.1,localhost"


@pytest.fixture(scope="session")
def daemon():
    """The daemon that most tests share. On a GPU, a CPU daemon checks its exact answers."""
    with contextlib.ExitStack() as stack:
        main = stack.enter_context(Daemon())
        if BACKEND != "cpu":
            main.twin = stack.enter_context(Daemon(backend="cpu"))
        yield main


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that a test gets the same data alone as in the suite."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
