# shellcheck shell=bash
# The completion and the man pages agree with the programs.
deploy=$1 seedd=$2 seedctl=$3
# shellcheck source=deploy/completion.bash
source "$deploy/completion.bash"

fail() {
    echo "$*" >&2
    exit 1
}

# Completes the last word.
press_tab() {
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _seedd_complete "$1" "${*: -1}" "${*: -2:1}"
}

expect_offers() {
    press_tab "${@:2}"
    [[ ${COMPREPLY[*]} == "$1" ]] || fail "after '${*:2}' came '${COMPREPLY[*]}', not '$1'"
}

expect_in_page() {
    press_tab "${@:2}"
    ((${#COMPREPLY[@]})) || fail "nothing is offered after '${*:2}'"
    for word in "${COMPREPLY[@]}"; do
        grep -qFe "*$word*" "$deploy/man/$1.scd" || fail "$1 does not describe $word"
    done
}

expect_offers "show" "$seedctl" --json sh
expect_offers "--run" "$seedctl" show --r
expect_offers "--shape" "$seedctl" draw normal --sh
expect_offers "" "$seedctl" --socket s
expect_offers "--socket --state-dir" "$seedd" --s

expect_in_page seedd.8 "$seedd" -
expect_in_page seedctl.1 "$seedctl" -
expect_in_page seedctl.1 "$seedctl" ""
