#!/bin/sh
# Usage: fetch-arm64.sh FOLDER
# Unpacks Debian's arm64 builds of our libraries into FOLDER. It leaves the system's packages alone.
set -eu

mkdir -p "$1/apt/lists/partial"
root=$(realpath "$1")
cd "$root/apt"

apt_get() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$PWD" \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status=/dev/null "$@"
}

# One broken source of packages makes the update fail, and need not stop the download.
apt_get update || true
apt_get download libzstd-dev libzstd1 liblz4-dev liblz4-1 liblzma-dev liblzma5 libinih-dev \
    libinih1 libjansson-dev libjansson4 libiberty-dev libpcre2-dev libpcre2-8-0 \
    libcmocka-dev libcmocka0
for package in ./*.deb; do dpkg-deb --extract "$package" "$root"; done
cd "$root"
rm -r apt

# Some links name their libraries by absolute paths.
find . -lname '/*' | while read -r link; do
    ln -sfr "$root$(readlink "$link")" "$link"
done
