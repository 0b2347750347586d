#!/bin/sh
# Usage: demo.sh [WAYSTATION]
# Profiles the examples from their checked-in PTX, so it needs no CUDA toolkit.
set -eu

waystation=$(realpath "$(command -v "${1:-waystation}")")
examples=$(realpath "$(dirname "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$examples"/*.ptx "$examples"/*.cu "$scratch"
cd "$scratch"

show() {
    printf '\n$ waystation %s\n\n' "$*"
    "$waystation" "$@" 2>&1
}

show launch --cache-control all --grid 16384 --block 256 \
    vadd.ptx random:16MiB random:16MiB zeros:16MiB 4194304
for version in naive tiled; do
    show launch --grid 64,64 --block 32,8 -o "$version.json" \
        transpose.ptx "transpose_$version" random:16MiB zeros:16MiB 2048
done
show diff --metrics time,l1tex__t_sectors_pipe_lsu_mem_global_op_st naive.json tiled.json

printf '\nNow try a program of your own: %s run ./app\n' "${1:-waystation}"
