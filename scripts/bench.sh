# shellcheck shell=bash
# ./dev bench [TOPIC] [--quick]
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

mapfile -t topics < <(basename -s .py tests/bench/bench_*.py | sed 's/^bench_//')
if [[ ${1--} != -* ]]; then
    [[ -f tests/bench/bench_$1.py ]] || die "no such topic: $1; there are: ${topics[*]}"
    topics=("$1")
    shift
fi

need_apt "${APT_BENCH[@]}"
need_pip "${PIP_BENCH[@]}"
configure "$SEEDD_BUILD"
build "$SEEDD_BUILD"
for topic in "${topics[@]}"; do
    step "bench $topic" "$VENV/bin/python" "tests/bench/bench_$topic.py" "$@"
done
finish
