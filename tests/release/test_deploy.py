"""The Dockerfile and each file in deploy/ pass their own tool, and name only what exists."""

import os
import re
import shutil
import subprocess

import pytest
import yaml
from checkout import run
from harness import BINARY, ROOT, Daemon, npy

DEPLOY = ROOT / "deploy"
SECRETS = {"PIXGAUGE_API_KEY": "a-key", "VALKEY_PASSWORD": "password"}


def tool(probe, *forms):
    """The first form of a command that is installed, and takes the arguments of the probe."""
    for words in map(str.split, forms):
        tried = [*words, *probe.split()]
        if shutil.which(words[0]) and not subprocess.run(tried, capture_output=True).returncode:
            return words
    pytest.skip(f"{forms[0]} is not installed")


def names_in_files(pattern):
    files = [ROOT / "Dockerfile", *(path for path in DEPLOY.rglob("*") if path.is_file())]
    return {name for file in files for name in re.findall(pattern, file.read_text())}


def test_variables_are_the_daemons():
    known = set(re.findall(r"PIXGAUGE_\w+", run(BINARY, "--help")))
    of_others = {"PIXGAUGE_CUDA", "PIXGAUGE_NVJPEG", "PIXGAUGE_PUBLISH"}  # CMake's and Compose's
    assert names_in_files(r"PIXGAUGE_\w+") - known == of_others


def test_metrics_are_the_daemons():
    with Daemon() as daemon:
        daemon.post("stats", npy([[1.0]]))
        known = set(re.findall(r"^pixgauge_\w+", daemon.get("/metrics").body.decode(), re.M))
    assert names_in_files(r"pixgauge_\w+") - known == {"pixgauge_wait_seconds"}  # The adapter's


def test_dockerfile():
    run("hadolint", ROOT / "Dockerfile")


def test_haproxy():
    run("haproxy", "-c", "-dW", "-f", DEPLOY / "compose/haproxy.cfg")


def test_alerts():
    run("promtool", "check", "rules", "alerts.yaml", cwd=DEPLOY / "prometheus")
    run("promtool", "test", "rules", "alerts_test.yaml", cwd=DEPLOY / "prometheus")


@pytest.mark.parametrize("name", ["compose.yaml", "replicas.yaml"])
def test_compose(name):
    command = [*tool("version", "docker compose", "docker-compose"), "-f", name, "config"]
    folder = DEPLOY / "compose"
    services = yaml.safe_load(run(*command, cwd=folder, env=os.environ | SECRETS))["services"]
    daemons = [service for service in services.values() if service["image"] == "pixgauge"]
    assert daemons and all(one["environment"]["PIXGAUGE_API_KEY"] == "a-key" for one in daemons)
    keyless = os.environ | SECRETS | {"PIXGAUGE_API_KEY": ""}
    assert subprocess.run(command, cwd=folder, env=keyless, capture_output=True).returncode


@pytest.mark.parametrize("name", ["base", "autoscaling"])
def test_kubernetes(tmp_path, name):
    manifests = tmp_path / "all.yaml"
    manifests.write_text(
        run(*tool("version --client", "kubectl"), "kustomize", DEPLOY / "kubernetes" / name)
    )
    kinds = {one["kind"]: one for one in yaml.safe_load_all(manifests.read_text())}
    assert ("replicas" in kinds["Deployment"]["spec"]) != ("HorizontalPodAutoscaler" in kinds)
    assert "deployment/pixgauge" in run("kubernetes-validate", "--strict", manifests)
