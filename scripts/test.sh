# shellcheck shell=bash
# ./dev test [PART...]
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

declare -A FUZZ_RUNS=([fuzz_page]=1000 [fuzz_requests]=1500)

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
    # Reports need only line numbers, and full debugging information takes long to compile.
    configure build/sanitize -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1 \
        -Ddebug=false -Dc_args=-g1 -Dcuda=disabled -Dpython=disabled
    # Without these, Criterion passes a test that leaks or that UBSan complains of.
    export ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
    meson_tests sanitize build/sanitize
}

# SEEDD_RACE_ROUNDS makes it longer.
test_threads() {
    configure build/threads -Db_sanitize=thread -Db_lundef=false -Doptimization=0 \
        -Dcuda=disabled -Dpython=disabled
    build build/threads tests/fuzz/races
    configure "$SEEDD_BUILD"
    build "$SEEDD_BUILD" daemon/seedd
    # ThreadSanitizer cannot start where addresses are as random as recent kernels make them.
    SEEDD_TEST_DAEMON=$SEEDD_BUILD/daemon/seedd TSAN_OPTIONS=halt_on_error=1 \
        timeout 3600 setarch -R build/threads/tests/fuzz/races "${SEEDD_RACE_ROUNDS:-3}"
}

# Seeded, unless SEEDD_FUZZ_SECONDS gives each fuzzer that long, with a corpus that is kept.
test_fuzz() {
    local folder=$ROOT/build/fuzz fuzzer name options
    CC=clang-22 CXX=clang++-22 configure "$folder" -Db_sanitize=address,undefined -Db_lundef=false \
        -Doptimization=0 -Dc_args=-fsanitize=fuzzer-no-link -Dwerror=false -Dcuda=disabled -Dpython=disabled
    build "$folder" fuzzers
    # In memory, since the daemon syncs its database at every join.
    scratch=$(mktemp -d -p /dev/shm)
    trap 'rm -rf "$scratch"' EXIT
    for fuzzer in tests/fuzz/fuzz_*.c; do
        name=$(basename "$fuzzer" .c)
        options=(-seed=1 "-runs=${FUZZ_RUNS[$name]:-30000}")
        if [[ -n ${SEEDD_FUZZ_SECONDS-} ]]; then
            options=("-max_total_time=$SEEDD_FUZZ_SECONDS" "$folder/corpus/$name")
        fi
        mkdir -p "$folder/corpus/$name" "$scratch/$name"
        UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 env -C "$scratch/$name" setarch -R \
            "$folder/tests/fuzz/$name" -max_len=256 -len_control=0 -timeout=60 \
            "-artifact_prefix=$folder/$name-" "${options[@]}" 2>"$folder/$name.log" ||
            die "$(tail -n 60 "$folder/$name.log")"
        echo "$name: $(tail -n 1 "$folder/$name.log")"
    done
}

test_python() {
    configure "$SEEDD_BUILD"
    build "$SEEDD_BUILD"
    need_pip "${PIP_TEST[@]}"
    "$VENV/bin/python" -m pytest --quiet --durations=5 --numprocesses=2 --dist=loadfile \
        tests/python tests/cluster
}

(($#)) || set -- c sanitize threads fuzz python
for part; do
    declare -F "test_$part" >/dev/null || die "no such part: $part; see ./dev help"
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
