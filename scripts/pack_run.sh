#!/usr/bin/env bash
# ./run [--quick]: runs seedd's GPU tests, demo and benchmark. It needs a driver, and Python 3.11 or
# later with PyTorch: python3, or the one that PYTHON names.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
python=${PYTHON:-python3}

nccl=$("$python" -c '
import glob, os, sys
found = (glob.glob(glob.escape(folder) + "/nvidia/*/lib/libnccl.so.2") for folder in sys.path)
print(":".join(os.path.dirname(path) for paths in found for path in paths))')
[[ -z $nccl ]] || export LD_LIBRARY_PATH=$nccl${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export PYTHONPATH=$here/python PATH=$here/python/seedd:$PATH
export SEEDD_TEST_DAEMON=$here/python/seedd/seedd

# A daemon of its own leaves nothing behind on the machine.
state=$(mktemp -d /tmp/seedd-gpu.XXXXXX)
export SEEDD_SOCKET=$state/socket
seedd --socket "$SEEDD_SOCKET" --state-dir "$state" 2>"$state/log" &
daemon=$!
trap 'kill "$daemon" && wait "$daemon"; rm -rf "$state"' EXIT
until seedctl status &>/dev/null; do
    if ! kill -0 "$daemon" 2>/dev/null; then
        cat "$state/log" >&2
        exit 1
    fi
    sleep 0.1
done

"$python" "$here/tests/gpu/run.py" --programs "$here/tests/gpu" --seedctl seedctl "$@" \
    -- "$here/seedd-demo" --steps 300 "$here/data"
