"""Requests that schemathesis makes up from the OpenAPI file get only replies that it describes."""

import subprocess

from harness import PATIENCE, ROOT, Daemon


def test_schemathesis_finds_nothing(tmp_path):
    with Daemon() as daemon:
        command = ["schemathesis", "run", ROOT / "api/openapi.yaml", "--url", daemon.url]
        command += ["--seed=1", "--max-examples=20", f"--request-timeout={PATIENCE}"]
        # Few strings that fit the schema are images, and the second check takes a 414 for
        # acceptance. The stateful phase depends on the daemon's random ids, and on expiry.
        command += ["--exclude-checks=positive_data_acceptance,negative_data_rejection"]
        command += ["--phases=examples,coverage,fuzzing"]
        command += ["--suppress-health-check=all", "--generation-database=none"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert daemon.get("/v1/info").json["work"]["images"] > 0
