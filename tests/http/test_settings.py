"""Flags, environment variables, the probes and the key."""

import re
import subprocess

import pytest
from harness import BACKEND, BINARY, PATIENCE, Daemon, environment, png
from pictures import DTYPES, pattern

FILE = png(pattern(13, 9))


def run(*flags, **variables):
    return subprocess.run(
        [BINARY, *flags],
        capture_output=True,
        text=True,
        env=environment(variables),
        timeout=PATIENCE,
    )


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_probes(daemon, path):
    reply, head = daemon.get(path), daemon.send("HEAD", path)
    assert (reply.status, reply.json) == (200, {"status": "ok"})
    assert (head.status, head.body) == (200, b"")


def test_info(daemon):
    info = daemon.get("/v1/info").json
    assert run("--version").stdout == f"pixgauge {info['version']}\n"
    assert (info["backend"], info["dtypes"]) == (BACKEND, list(DTYPES))
    assert info["devices"]
    assert {"raw", "png", "npy"} <= set(info["formats"])
    assert {"minmax", "histogram", "stats", "profile", "compare", "match", "analyze"} <= set(
        info["operations"]
    )
    assert (info["limits"]["max_body"], info["limits"]["max_pixels"]) == (512 << 20, 2**28)


def test_help_gives_defaults_and_variables():
    done = run("--help")
    assert done.returncode == 0
    for flag, default in [("listen", "127.0.0.1:8080"), ("backend", "auto"), ("max-body", "512M")]:
        variable = "PIXGAUGE_" + flag.upper().replace("-", "_")
        assert re.search(rf"--{flag} .*\n.*\n.*{default}.*{variable}", done.stdout)


def test_a_flag_overrides_its_variable():
    variables = {"PIXGAUGE_MAX_BODY": "3K", "PIXGAUGE_MAX_PIXELS": "5", "PIXGAUGE_API_KEY": ""}
    with Daemon("--max-pixels=77", "--memory", "1.5GiB", variables=variables) as daemon:
        limits = daemon.get("/v1/info").json["limits"]
    assert (limits["max_body"], limits["max_pixels"], limits["memory"]) == (3072, 77, 3 << 29)


@pytest.mark.parametrize(
    ("flags", "variables", "words"),
    [
        (["--colour"], {}, ["--colour", "--help"]),
        (["-x"], {}, ["-x"]),
        (["serve"], {}, ["serve"]),
        (["--listen"], {}, ["--listen", "value"]),
        (["--listen", "8080"], {}, ["--listen", "HOST:PORT"]),
        (["--listen", "127.0.0.1:65536"], {}, ["--listen", "65536"]),
        (["--listen", "0.0.0.0:0"], {}, ["--api-key", "--no-auth"]),
        (["--backend", "metal"], {}, ["--backend", "cuda", "metal"]),
        (["--max-body", "12Q"], {}, ["--max-body", "12Q"]),
        (["--threads", "0"], {}, ["--threads"]),
        (["--devices", "0,x"], {}, ["--devices", "0,x"]),
        (["--timeout", "30s"], {}, ["--timeout", "seconds"]),
        (["--log", "xml"], {}, ["--log", "json"]),
        (["--listen", "unix:"], {}, ["--listen", "path"]),
        (["--api-key", ""], {}, ["--api-key"]),
        ([], {"PIXGAUGE_MEMORY": "lots"}, ["PIXGAUGE_MEMORY", "lots"]),
    ],
)
def test_bad_settings_stop_it_with_the_reason(flags, variables, words):
    done = run(*flags, **variables)
    assert done.returncode == 2
    assert all(word in done.stderr for word in words), done.stderr


def test_a_port_in_use(daemon):
    done = run("--backend", "cpu", "--listen", f"127.0.0.1:{daemon.port}")
    assert done.returncode == 1
    assert f"127.0.0.1:{daemon.port}" in done.stderr and "in use" in done.stderr


def test_without_a_gpu_auto_takes_the_cpu_and_cuda_fails():
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    with Daemon("--backend", "auto", backend="cpu", variables=hidden) as daemon:
        assert daemon.post("minmax", FILE).status == 200
        assert "Using the CPU backend" in daemon.log
    done = run("--backend", "cuda", "--listen", "127.0.0.1:0", **hidden)
    assert done.returncode == 1
    assert re.search("CUDA|NVIDIA|GPU", done.stderr)


def test_one_thread_and_the_baseline_instruction_set(daemon):
    with Daemon("--threads", 1, "--cpu-isa", "baseline", backend="cpu") as plain:
        assert "baseline" in plain.get("/v1/info").json["devices"][0]
        arguments = {"image": [FILE] * 3, "template": [pattern(4, 4)] * 2, "ops": "stats,match"}
        assert (
            plain.call("analyze", **arguments).results
            == daemon.call("analyze", **arguments).results
        )


def test_the_key_guards_all_but_the_probes():
    with Daemon(variables={"PIXGAUGE_API_KEY": "s3cret"}) as daemon:
        for given in "", "s3cret", "Basic s3cret", "Bearer ", "Bearer s3cre", "Bearer s3cret2":
            reply = daemon.send("POST", "/v1/minmax", FILE, {"Authorization": given})
            reply.check_error("unauthorized", "key")
            assert reply.headers["WWW-Authenticate"] == "Bearer"
        for path in "/v1/info", "/nowhere", "/healthz/../v1/info":
            daemon.get(path).check_error("unauthorized")
        for given in "Bearer s3cret", "bearer  s3cret":
            assert daemon.send("POST", "/v1/minmax", FILE, {"Authorization": given}).status == 200
        assert daemon.get("/healthz").status == daemon.get("/readyz").status == 200
        assert "s3cret" not in daemon.log
