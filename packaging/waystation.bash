# shellcheck shell=bash
# Completion for bash, and for zsh after `autoload bashcompinit && bashcompinit`.
# The words come from the command itself, so they cannot go stale.

_waystation_words() {
    local waystation=$1 command=$2 previous=$3 current=$4
    if ((COMP_CWORD == 1)); then
        "$waystation" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'
        printf '%s\n' --help --version
    elif [[ $current == -* ]]; then
        "$waystation" "$command" --help | sed -n 's/^  \(-.,\|   \) \(--[a-z-]\+\).*/\2/p'
    elif [[ $previous == --gpu || $previous == gpus ]]; then
        "$waystation" gpus | sed '1d; s/ .*//'
    elif [[ $previous == --metrics || $previous == --fail-* ]]; then
        "$waystation" metrics | sed '1d; s/ .*//'
    elif [[ $previous == --with ]]; then
        "$waystation" gpus rtx4090 | awk -F '[][ ]' '/^\[/ { section = $2 } $2 == "=" && section { print section "." $1 }'
    elif [[ $previous == --[a-z]* ]]; then
        "$waystation" "$command" --help | sed -n "s/^  .\{3\} $previous \([a-z]\+|[a-z|]\+\).*/\1/p" | tr '|' '\n'
    fi
}

_waystation() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} word
    local listed=${current%"${current##*,}"}
    COMPREPLY=()
    while read -r word; do
        [[ $listed$word == "$current"* ]] && COMPREPLY+=("$listed$word")
    done < <(_waystation_words "${COMP_WORDS[0]}" "${COMP_WORDS[1]}" "$previous" "$current" 2>/dev/null)
    return 0
}

complete -o default -F _waystation waystation
