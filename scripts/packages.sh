#!/bin/sh
# Usage: packages.sh GROUP...
# Installs whichever Debian or Ubuntu packages of the groups are missing. On a terminal it asks first.
set -eu

# An entry is a package or, as in make:make, a package and a command that will do instead.
entries_of() {
    case $1 in
    build)
        echo gcc:cc libc6-dev cmake:cmake ninja-build:ninja pkg-config:pkg-config \
            libzstd-dev liblz4-dev liblzma-dev libinih-dev libjansson-dev libiberty-dev \
            libpcre2-dev libopenblas0-serial
        ;;
    nvcc) echo g++:g++ python3-venv ca-certificates ;;
    test) echo libcmocka-dev xz-utils:xz "$(browser)" ;;
    lint) echo clang-format:clang-format clang-tidy:clang-tidy eslint node-typescript:tsc shellcheck:shellcheck ;;
    arm) echo gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user:qemu-aarch64 ;;
    fuzz) echo clang:clang libclang-rt-dev ;;
    package) echo dpkg-dev:dpkg-shlibdeps file:file ;;
    *)
        echo "packages.sh: unknown group '$1'" >&2
        exit 2
        ;;
    esac
}

# Ubuntu has Chromium only as a snap, which a container cannot install.
browser() {
    grep -qs '^ID=ubuntu' /etc/os-release || echo chromium:chromium
}

is_present() {
    case $1 in
    *:*) command -v "${1#*:}" >/dev/null ;;
    *) dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed' ;;
    esac
}

confirm() {
    [ -t 0 ] || return 0
    printf 'Install them with apt-get? [Y/n] '
    read -r answer
    case $answer in
    '' | [Yy]*) ;;
    *) return 1 ;;
    esac
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    elif [ -t 0 ]; then
        sudo "$@"
    else
        sudo -n "$@"
    fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

# Elsewhere, CMake says what it cannot find.
command -v apt-get >/dev/null || exit 0

missing=
for group in "$@"; do
    entries=$(entries_of "$group")
    for entry in $entries; do
        is_present "$entry" || missing="$missing ${entry%%:*}"
    done
done
[ -n "$missing" ] || exit 0

echo "These packages are missing:$missing"
# One broken source of packages makes the update fail, and need not stop the installation.
# shellcheck disable=SC2086
if ! { confirm && { apt_get update || true; } && apt_get install -y --no-install-recommends $missing >/dev/null; }; then
    echo "Install them as root and try again, or pass PACKAGES=no to make if you have them another way:" >&2
    echo "    apt-get install$missing" >&2
    exit 1
fi
