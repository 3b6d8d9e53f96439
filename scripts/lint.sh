# shellcheck shell=bash
# ./dev lint [FILE...]
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need_apt "${APT_LINT[@]}"
if (($#)); then
    files=$(realpath -e --relative-to="$ROOT" -- "$@")
else
    files=$(cd "$ROOT" && git ls-files --cached --others --exclude-standard | grep -vxFf <(git ls-files --deleted))
fi
cd "$ROOT"

# lint NAME PATTERN COMMAND...: runs the command on the files that match, if any do.
lint() {
    local matches
    mapfile -t matches < <(grep -E "$2" <<<"$files")
    ((${#matches[@]} == 0)) || step "$1" "${@:3}" "${matches[@]}"
}

tidy() {
    local generated
    configure "$SEEDD_BUILD"
    mapfile -t generated < <(ninja -C "$SEEDD_BUILD" -t targets all | grep -oP '^[^:]+\.h(?=: CUSTOM)')
    build "$SEEDD_BUILD" build.ninja "${generated[@]}"
    # Files that this machine does not compile, such as another processor's, have no flags.
    jq -r '.[].file | ltrimstr("../../")' "$SEEDD_BUILD/compile_commands.json" | sort -u |
        comm -12 - <(printf '%s\n' "$@" | sort) |
        xargs -r -n 1 -P "$JOBS" clang-tidy-22 --quiet -p "$SEEDD_BUILD" \
            --extra-arg=-Wno-error --extra-arg=-Wno-ignored-optimization-argument \
            --extra-arg=-Xclang --extra-arg=-analyzer-config \
            --extra-arg=-Xclang --extra-arg=max-nodes=20000 2>&1 |
        sed '/^[0-9]* warnings\? generated\.$/d'
}

python_tool() {
    need_pip "${PIP_LINT[@]}"
    "$VENV/bin/$1" "${@:2}"
}

lint clang-format '\.(c|h|cpp|cu|cuh)$' clang-format-22 --dry-run --Werror
lint shellcheck '^dev$|^\.ci/run$|\.(sh|bash)$' shellcheck --external-sources
lint clang-tidy '\.c$' tidy
lint ruff '\.pyi?$' python_tool ruff check --quiet
lint ruff-format '\.pyi?$' python_tool ruff format --check --quiet
lint mypy '^client/python/.*\.pyi?$' python_tool mypy
finish
