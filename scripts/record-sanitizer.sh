#!/bin/bash
# Usage: record-sanitizer.sh PLANTED_BUGS LOG_FOLDER <VERDICTS
# On a machine with a GPU, makes tests/e2e/programs/planted_bugs.sanitizer.txt again. Each of its
# lines has a tool of compute-sanitizer, a kernel or "sound", and whether the tool found anything.
set -euo pipefail
export program=$1 logs=$2

judge() {
    local log=$logs/$1.$2.log arguments=(bugs "$2") verdict=found
    [[ $2 == sound ]] && arguments=(sound)
    timeout 20 compute-sanitizer --tool "$1" --padding 512 --report-api-errors no \
        "$program" "${arguments[@]}" >"$log" 2>&1 || true
    grep -q 'SUMMARY: 0 ' "$log" && verdict=nothing
    grep -q 'SUMMARY: ' "$log" || verdict=unfinished
    echo "$1 $2 $verdict"
}
export -f judge

cut -d ' ' -f 1,2 | xargs -L 1 -P "$(nproc)" bash -c 'judge "$@"' judge | sort
