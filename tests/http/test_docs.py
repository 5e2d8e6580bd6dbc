"""Each curl call that the documentation shows with a reply gives that reply."""

import re
import shutil
import subprocess

import pytest
from harness import PATIENCE, ROOT, strict_json

BLOCK = r"((?:(?!```).)*)```"
EXAMPLE = re.compile(rf"^```sh\n{BLOCK}\s*```json\n{BLOCK}", re.MULTILINE | re.DOTALL)


def examples():
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")]):
        text = page.read_text()
        for found in EXAMPLE.finditer(text):
            if "curl" in found[1]:
                line = text.count("\n", 0, found.start()) + 1
                yield pytest.param(*found.groups(), id=f"{page.name}:{line}")


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize(("command", "shown"), list(examples()))
def test_example(daemon, command, shown):
    command = command.replace("localhost:8080", f"127.0.0.1:{daemon.port}")
    done = subprocess.run(["bash", "-ec", command], cwd=ROOT, capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    assert strict_json(done.stdout) == strict_json(shown.encode())
