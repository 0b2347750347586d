#!/bin/sh
# Usage: fetch-slurm.sh FOLDER
# Unpacks Debian's Slurm and MUNGE into FOLDER. Installing them would start services of the system's.
set -eu

mkdir -p "$1/apt/lists/partial"
root=$(realpath "$1")
cd "$root/apt"

apt_get() {
    apt-get -qq -o Dir::Cache="$PWD" -o Dir::State::Lists="$PWD/lists" "$@"
}

# One broken source of packages makes the update fail, and need not stop the download.
apt_get update || true
# With them come the libraries that this machine lacks.
wanted="slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge"
# shellcheck disable=SC2086
missing=$(apt_get --simulate --no-install-recommends install $wanted | awk '$1 == "Inst" { print $2 }')
# shellcheck disable=SC2046,SC2086
apt_get download $(printf '%s\n' $wanted $missing | sort -u)
for package in ./*.deb; do dpkg-deb --extract "$package" "$root"; done
cd "$root"
rm -r apt
