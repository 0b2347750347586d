#!/bin/sh
# Records results.txt on a machine with an sm_90 GPU and ptxas. Every lane's result stays in
# WORK/raw, where `silicon_recorder compare` can say which inputs a failing digest is due to.
# usage: tests/silicon/record.sh BUILD/silicon_recorder WORK
set -eu
recorder=$1
work=$2

mkdir -p "$work"
"$recorder" cases >"$work/cases"
for module in ptx old-ptx; do
    "$recorder" $module <"$work/cases" >"$work/$module.ptx"
    ptxas -arch=sm_90 -o "$work/$module.cubin" "$work/$module.ptx"
done
"$recorder" run "$work/ptx.cubin" "$work/old-ptx.cubin" <"$work/cases" >"$work/raw"
"$recorder" digest <"$work/raw" >"$(dirname "$0")/results.txt"
"$recorder" compare <"$work/raw"
