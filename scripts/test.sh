# shellcheck shell=bash
# ./dev test [PART...]
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

# meson_tests NAME FOLDER
meson_tests() {
    local status=0
    build "$2"
    # At this level Criterion names the tests that it skips.
    CRITERION_VERBOSITY_LEVEL=1 meson test -C "$2" --no-rebuild --print-errorlogs || status=$?
    jq -rs --arg name "$1" -f scripts/count_tests.jq "$2/meson-logs/testlog.json"
    return "$status"
}

test_c() {
    configure "$SEEDD_BUILD"
    meson_tests c "$SEEDD_BUILD"
}

test_sanitize() {
    configure build/sanitize -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1 \
        -Dcuda=disabled -Dpython=disabled
    # Without these, Criterion passes a test that leaks or that UBSan complains of.
    export ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
    meson_tests sanitize build/sanitize
}

test_python() {
    configure "$SEEDD_BUILD"
    build "$SEEDD_BUILD"
    need_pip "${PIP_TEST[@]}"
    "$VENV/bin/python" -m pytest --quiet --durations=5 tests/python
}

(($#)) || set -- c sanitize python
for part; do
    declare -F "test_$part" >/dev/null || die "no such part: $part; there are c, sanitize and python"
done
need_apt "${APT_TEST[@]}"
if [[ " $* " == *" python "* ]]; then
    # PyTorch downloads while C builds. test_python waits for it, and tries again if it failed.
    need_pip "${PIP_TEST[@]}" &
fi
for part; do
    step "test $part" "test_$part"
done
finish
