# shellcheck shell=bash
# Completes seedd and seedctl from their --help, so it needs no change when they do.
_seedd_complete() {
    local program=$1 typed=$2 previous=$3 word command='' offers
    COMPREPLY=()
    # With no offer, the shell completes a file name.
    [[ $previous =~ ^(--socket|--admin-socket|--state-dir|--config|--output|-o)$ ]] && return

    local commands
    commands=$("$program" --help 2>/dev/null | sed -nE 's/^  ([a-z]+)  .*/\1/p')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ -z $command ]] && grep -qxFe "$word" <<<"$commands" && command=$word
    done

    if [[ $typed == -* ]]; then
        offers=$("$program" ${command:+"$command"} --help 2>/dev/null | grep -oE -e '--[a-z-]+')
    elif [[ -z $command ]]; then
        offers=$commands
    fi
    mapfile -t COMPREPLY < <(compgen -W "${offers-}" -- "$typed" | sort -u)
}

complete -o default -F _seedd_complete seedd seedctl
