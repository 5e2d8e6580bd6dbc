"""A clean copy of the sources, and the calls that the README shows."""

import re
import subprocess

from harness import ROOT, strict_json


def run(*command, **options):
    """Returns the output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def clone(destination):
    """Of the last commit."""
    run("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), destination)
    return destination


def check_readme_calls(directory, port):
    """Runs them in a directory that has the README and the samples."""
    text = (directory / "README.md").read_text()
    calls = re.findall(r"```sh\n(curl [^`]*)```\s*```json\n([^`]*)```", text)
    assert calls
    for command, shown in calls:
        command = command.replace("localhost:8080", f"127.0.0.1:{port}")
        reply = run("bash", "-ec", command, cwd=directory)
        assert strict_json(reply.encode()) == strict_json(shown.encode())
