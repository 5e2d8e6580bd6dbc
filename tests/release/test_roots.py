"""The README's commands and the Dockerfile's steps, in fresh Debian roots. Needs root's rights.

No Docker engine is used: each stage is a copy of a directory, and each step runs under chroot.
PIXGAUGE_BASE_ROOT names a root to start from, in place of a new one from debootstrap.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from checkout import check_readme_calls, clone, run
from harness import PATIENCE, ROOT

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root's rights")

MOST_IMAGE_BYTES = 200e6
SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass
class Root:
    path: Path
    directory: str = "/"
    user: str = "0:0"
    variables: dict = field(default_factory=dict)
    commands: dict = field(default_factory=dict)  # ENTRYPOINT and HEALTHCHECK

    def __truediv__(self, inner):
        return self.path / os.path.join(self.directory, inner).lstrip("/")

    def copy(self, path):
        run("cp", "--archive", "--reflink=auto", self.path, path)
        return replace(self, path=path, variables={**self.variables}, commands={**self.commands})

    def command(self, *words, mounts=(), **variables):
        """The mounts are in a namespace of the command's own, and end with it."""
        steps = [
            shlex.join(["mount", "--rbind", "--mkdir", str(source), str(self / target)])
            for source, target in [("/proc", "/proc"), ("/dev", "/dev"), *mounts]
        ]
        variables = {"PATH": SEARCH_PATH, "HOME": "/root"} | self.variables | variables
        inside = ["env", "-i", "-C", self.directory, *map("=".join, variables.items()), *words]
        steps.append(
            shlex.join(["exec", "chroot", f"--userspec={self.user}", str(self.path), *inside])
        )
        return ["unshare", "--mount", "sh", "-ec", "\n".join(steps)]


@contextmanager
def serving(command):
    """Yields the port that the daemon announces."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            log = b""
            while not (found := re.search(rb"listening on http://\S+:(\d+) ", log)):
                line = process.stderr.readline()
                assert line, log.decode()
                log += line
            yield int(found[1])
        finally:
            process.terminate()
        assert process.wait(PATIENCE) == 0


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    if given := os.environ.get("PIXGAUGE_BASE_ROOT"):
        return Root(Path(given))
    root = Root(tmp_path_factory.mktemp("base"))
    run("debootstrap", "--variant=minbase", "bookworm", root.path)
    return root


def size_as_slim(root):
    """Without the folders that Docker's slim images of Debian leave out."""
    absent = ["usr/share/" + name for name in ("doc", "info", "locale", "man")] + ["var/cache/apt"]
    exclusions = [f"--exclude={root.path / name}" for name in absent]
    return int(run("du", "--summarize", "--bytes", *exclusions, root.path).split()[0])


def copy_in(context, root, source, target):
    """Of the whole context, only what .dockerignore lets in."""
    allowed = re.findall(r"^!(.*)", (context / ".dockerignore").read_text(), re.MULTILINE)
    (root / target).mkdir(parents=True, exist_ok=True)
    run("cp", "--archive", *(allowed if source == "." else [source]), root / target, cwd=context)


def build_stage(name, context, base, folder):
    """Follows the few instructions that the Dockerfile uses."""
    text = (context / "Dockerfile").read_text().replace("\\\n", "")
    parent, steps = re.search(
        rf"^FROM (\S+) AS {name}\n(.*?)(?=^FROM|\Z)", text, re.M | re.S
    ).groups()
    root = base.copy(folder / name) if ":" in parent else build_stage(parent, context, base, folder)
    for instruction, rest in re.findall(r"^([A-Z]+) (.*)", steps, re.MULTILINE):
        if instruction == "RUN":
            mounts = []
            if mount := re.match(r"--mount=from=(\S+),source=(\S+),target=(\S+) ", rest):
                rest = rest[mount.end() :]
                is_toolkit = mount[1] == "toolkit"
                stage = None if is_toolkit else build_stage(mount[1], context, base, folder)
                mounts = [(toolkit() if is_toolkit else stage / mount[2], mount[3])]
            words = json.loads(rest) if rest.startswith("[") else ["sh", "-c", rest]
            run(*root.command(*words, mounts=mounts))
        elif instruction == "COPY":
            copy_in(context, root, *rest.split())
        elif instruction == "ENV":
            root.variables |= dict(pair.split("=", 1) for pair in shlex.split(rest))
        elif instruction == "WORKDIR":
            (root / rest).mkdir()
            root.directory = rest
        elif instruction == "USER":
            root.user = rest
        elif instruction in ("ENTRYPOINT", "HEALTHCHECK"):
            root.commands[instruction] = json.loads(rest[rest.index("[") :])
        else:
            assert instruction == "EXPOSE"
    return root


def toolkit():
    """This machine's stands in for the one in NVIDIA's image. It needs nvJPEG."""
    if not (compiler := shutil.which("nvcc")):
        pytest.skip("there is no CUDA toolkit")
    return os.environ.get("CUDA_PATH") or Path(compiler).resolve().parents[1]


@pytest.mark.parametrize("target", ["cpu", "gpu"])
def test_image(base, tmp_path, target):
    image = build_stage(target, clone(tmp_path / "context"), base, tmp_path)
    size = size_as_slim(image)
    print(f"The {target} image has {size / 1e6:.0f} MB.")
    assert size < MOST_IMAGE_BYTES and not image.user.startswith("0")

    def refusal(**variables):
        command = image.command(*image.commands["ENTRYPOINT"], **variables)
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode != 0
        return done.stderr

    assert "key" in refusal()
    local = {"PIXGAUGE_LISTEN": "127.0.0.1:0"}
    if target == "gpu" and not Path("/dev/nvidiactl").exists():
        assert "NVIDIA" in refusal(**local)
    with serving(image.command(*image.commands["ENTRYPOINT"], "--backend=cpu", **local)) as port:
        check_readme_calls(ROOT, port)
        health = image.command(*image.commands["HEALTHCHECK"], PIXGAUGE_LISTEN=f"0.0.0.0:{port}")
        run(*health)
    assert subprocess.run(health, capture_output=True).returncode == 1


def test_the_readmes_commands_on_a_bare_system(base, tmp_path):
    root = base.copy(tmp_path / "root")
    root.directory = "/pixgauge"
    checkout = clone(root / ".")
    with serving(root.command("scripts/run", "--listen=127.0.0.1:0")) as port:
        check_readme_calls(checkout, port)
    run(*root.command("scripts/test"))
