# shellcheck shell=bash
# ./dev wheel [PIP_OPTION...]
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need_apt "${APT_BUILD[@]}" "${APT_PYTHON[@]}"
need_pip pip
folder=$ROOT/build/wheel
rm -rf "$folder"
say "building build/wheel"
"$VENV/bin/pip" wheel --quiet --no-deps --wheel-dir "$folder" "$@" "$ROOT"
ls "$folder"/*.whl
