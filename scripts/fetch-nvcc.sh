#!/bin/sh
# Usage: fetch-nvcc.sh PYTHON FOLDER
# Makes FOLDER a small CUDA toolkit, from the wheels that NVIDIA publishes.
set -eu

python=$1
folder=$2
wheels=$folder-wheels

rm -rf "$wheels" "$folder"
"$python" -m pip install --quiet --disable-pip-version-check --no-deps --target "$wheels" \
    --requirement "$(dirname "$0")/requirements-nvcc.txt"

# A wheel cannot hold symbolic links, and nvcc and the linker expect these.
toolkit=$wheels/nvidia/cu13
ln -s lib "$toolkit/lib64"
ln -s libcudart.so.13 "$toolkit/lib/libcudart.so"
ln -s "$(basename "$wheels")/nvidia/cu13" "$folder"
