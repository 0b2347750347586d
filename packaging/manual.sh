#!/bin/sh
# Usage: manual.sh WAYSTATION OUTPUT
# Fills in the man page's commands and options from --help, so that they cannot go stale.
set -eu

waystation=$1
template=$(dirname "$0")/waystation.1.in

# An option's help starts in column 33. Other indented lines are examples, and keep their layout.
to_roff() {
    # shellcheck disable=SC2016 # The backquotes are those of the help.
    sed -e 's/\\/\\e/g' -e 's/`\([^`]*\)`/\\fB\1\\fR/g' | awk '
        function put(text) { gsub(/-/, "\\-", text); print "\\&" text }
        function fill() { if (verbatim) print ".fi\n.RE"; verbatim = 0 }
        /^Usage: / { sub(/^Usage: /, ""); put("\\fB" $0 "\\fR"); print ".PP"; next }
        /^$/ { fill(); print ".PP"; next }
        /^  (-.,|   ) --/ {
            width = substr($0, 32, 1) == " " && length($0) > 32 ? 32 : length($0)
            label = substr($0, 1, width)
            gsub(/^ +| +$/, "", label)
            print ".TP"
            put("\\fB" label "\\fR")
            if (width == 32) put(substr($0, 33))
            next
        }
        /^        / { sub(/^ +/, ""); put($0); next }
        /^  / { if (!verbatim) print ".RS 2\n.nf"; verbatim = 1; put(substr($0, 3)); next }
        { fill(); put($0) }
        END { fill() }'
}

{
    sed -e "s/@VERSION@/$("$waystation" --version)/" -e '/^@COMMANDS@$/,$d' "$template"
    for command in $("$waystation" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'); do
        echo ".SS $command"
        "$waystation" "$command" --help | to_roff
    done
    sed '1,/^@COMMANDS@$/d' "$template"
} >"$2"
