"""What `cpack` and `cmake --install` take from the build works away from the checkout."""

import gzip
import re
from pathlib import Path

import harness
import pytest
from checkout import check_readme_calls, run

BUILD = Path(harness.BINARY).parent


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (file,) = folder.glob("*.deb")
    return file


@pytest.fixture(scope="module")
def unpacked(package):
    run("dpkg-deb", "--extract", package, package.parent / "root")
    return package.parent / "root/usr"


def check_program(prefix, monkeypatch):
    assert not re.search(
        r"nvjpeg\S+ => (?!" + str(prefix) + ")", run("ldd", prefix / "bin/pixgauge")
    )
    monkeypatch.setattr(harness, "BINARY", str(prefix / "bin/pixgauge"))
    with harness.Daemon() as daemon:
        check_readme_calls(prefix / "share/doc/pixgauge", daemon.port)


def test_the_package_answers_the_readmes_calls(unpacked, monkeypatch):
    check_program(unpacked, monkeypatch)


def test_an_installation_answers_them_too(tmp_path, monkeypatch):
    run("cmake", "--install", BUILD, "--prefix", tmp_path)
    check_program(tmp_path, monkeypatch)
    unit = tmp_path / "lib/systemd/system/pixgauge.service"
    assert f"ExecStart={tmp_path}/bin/pixgauge\n" in unit.read_text()
    # It only warns of a setting that it does not know.
    assert run("bash", "-c", 'systemd-analyze verify --man=no "$0" 2>&1', unit) == ""


def test_the_package_needs_libraries_but_no_toolkit(package):
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert "libmicrohttpd" in depends and "libtiff" in depends
    assert not re.search("cuda|nvidia|nvjpeg", depends)


def test_the_unit_is_hardened(unpacked):
    unit = unpacked / "lib/systemd/system/pixgauge.service"
    assert "ExecStart=/usr/bin/pixgauge\n" in unit.read_text()
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


def test_the_manual_page_has_every_flag(unpacked):
    page = gzip.decompress((unpacked / "share/man/man1/pixgauge.1.gz").read_bytes()).decode()
    flags = set(re.findall(r"--[a-z-]+", run(unpacked / "bin/pixgauge", "--help")))
    assert "--listen" in flags
    assert flags <= set(re.findall(r"--[a-z-]+", page.replace("\\-", "-")))
