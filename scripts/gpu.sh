# shellcheck shell=bash
# ./dev gpu [--pack | --quick]
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

[[ $* =~ ^(--pack|--quick|)$ ]] || die "usage: ./dev gpu [--pack | --quick]"
PATH=$PATH:/usr/local/cuda/bin
command -v nvcc >/dev/null || die "the GPU tests need the CUDA Toolkit: put nvcc on the PATH"

need_apt "${APT_GPU[@]}"
configure "$SEEDD_BUILD"
build "$SEEDD_BUILD"
# Running here goes through the pack too, so that there is one way to run the checks.
pack=$ROOT/build/gpu-pack
python3 "$ROOT/scripts/pack.py" "$SEEDD_BUILD" "$pack"
if [[ $* != --pack ]]; then
    need_pip "${PIP_TEST[@]}"
    PYTHON=$VENV/bin/python exec "$pack/run" "$@"
fi
