# shellcheck shell=bash
# What the commands of ./dev share: folders, installing and building.
set -euo pipefail

ROOT=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
VENV=$(realpath -m "${SEEDD_VENV:-$ROOT/build/venv}")
export SEEDD_BUILD=$ROOT/build/release
export PYTHONPATH=$SEEDD_BUILD/client/python
JOBS=$(nproc)

# shellcheck source=scripts/packages.sh
source "$ROOT/scripts/packages.sh"

say() { printf '== %s\n' "$*" >&2; }

die() {
    printf 'dev: %s\n' "$*" >&2
    exit 1
}

need_apt() {
    if ! command -v apt-get >/dev/null; then
        say "not Debian or Ubuntu; assuming the equivalents of: $*"
        return
    fi
    local missing sudo=()
    mapfile -t missing < <(comm -23 <(printf '%s\n' "$@" | sort -u) \
        <(dpkg-query -Wf '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u))
    ((${#missing[@]})) || return 0
    say "installing with apt: ${missing[*]}"
    ((EUID == 0)) || sudo=(sudo)
    # One unreachable repository must not stop an install that does not need it.
    "${sudo[@]}" apt-get -qq update || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        install --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs packages into the virtual environment, which needs APT_PYTHON.
need_pip() {
    local missing
    mkdir -p "$VENV"
    (
        flock 9
        [[ -x $VENV/bin/pip ]] || python3 -m venv "$VENV"
        mapfile -t missing < <("$VENV/bin/python" "$ROOT/scripts/missing_packages.py" "$@")
        ((${#missing[@]})) || exit 0
        say "installing into $VENV: ${missing[*]}"
        "$VENV/bin/pip" install --quiet --no-compile "${missing[@]}"
    ) 9>"$VENV/.lock"
}

# configure FOLDER [MESON_OPTION...]: meson's long report is shown only when it fails.
configure() {
    local report
    [[ -f $1/build.ninja ]] || report=$(meson setup "${@:2}" "$1" "$ROOT" 2>&1) || die "$report"
}

# build FOLDER [TARGET...]
build() {
    say "building ${1#"$ROOT"/}"
    if [[ -t 1 ]]; then
        ninja -C "$@" -j "$JOBS"
    else
        ninja -C "$@" -j "$JOBS" | sed -E '/^(\[[0-9]+\/[0-9]+\] |ninja: (Entering|no work))/d'
    fi
}

FAILED=()

# step NAME COMMAND...: a failure is remembered for `finish`, so that one run shows them all.
step() {
    local status start=$SECONDS
    say "$1"
    # As the left side of `||`, the command would run on after its own first error.
    set +e
    (
        set -e
        "${@:2}"
    )
    status=$?
    set -e
    ((status == 0)) || FAILED+=("$1")
    ((SECONDS - start < 10)) || say "$1 took $((SECONDS - start)) s"
}

finish() {
    ((${#FAILED[@]} == 0)) || die "failed: ${FAILED[*]}"
}
