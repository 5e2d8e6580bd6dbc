# Steps that the scripts share. Sourcing this file moves to the root of the checkout, `root`.
# shellcheck shell=bash
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"

# Installs those of the named Debian or Ubuntu packages that are missing.
install_packages() {
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Installs a requirements file into .venv, and puts .venv first on the PATH.
install_python_tools() {
    install_packages python3-venv
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check --requirement "$1"
    PATH=$root/.venv/bin:$PATH
}

install_build_packages() {
    install_packages build-essential cmake ninja-build pkg-config \
        libmicrohttpd-dev libcjson-dev libhiredis-dev nettle-dev \
        libpng-dev libjpeg-dev libtiff-dev libwebp-dev libdeflate-dev libexif-dev
}

# Usage: build DIRECTORY [CMAKE_OPTION...]
build() {
    install_build_packages
    CMAKE_GENERATOR=Ninja cmake -S . -B "$@"
    cmake --build "$1"
}
