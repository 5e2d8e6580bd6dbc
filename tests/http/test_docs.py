"""Each example that the documentation shows with its JSON output gives that output."""

import re
import shutil
import subprocess
import sys

import pytest
from harness import PATIENCE, ROOT, strict_json

BLOCK = r"((?:(?!```).)*)```"
EXAMPLE = re.compile(rf"^```(sh|python|js)\n{BLOCK}\s*```json\n{BLOCK}", re.MULTILINE | re.DOTALL)
INTERPRETERS = {
    "sh": ["bash", "-ec"],
    "python": [sys.executable, "-c"],
    "js": ["node", "--input-type=module", "--eval"],
}
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples():
    for page in PAGES:
        text = page.read_text()
        for found in EXAMPLE.finditer(text):
            if "localhost:8080" in found[2]:
                line = text.count("\n", 0, found.start()) + 1
                yield pytest.param(*found.groups(), id=f"{page.name}:{line}")


@pytest.mark.parametrize(("language", "code", "shown"), list(examples()))
def test_example(daemon, language, code, shown):
    interpreter = INTERPRETERS[language]
    for program in (interpreter[0], *re.findall(r"\b(curl|jq) ", code)):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    code = code.replace("localhost:8080", f"127.0.0.1:{daemon.port}")
    done = subprocess.run([*interpreter, code], cwd=ROOT, capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    assert strict_json(done.stdout) == strict_json(shown.encode())
