# shellcheck shell=bash
# ./dev demo [OPTION...]
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

# A build of its own, because it needs nothing that only the tests or Python do.
folder=$ROOT/build/demo
need_apt "${APT_BUILD[@]}" "${APT_DATA[@]}"
configure "$folder" -Ddemo=true -Dtests=false -Dpython=disabled -Dwerror=false
build "$folder"
PATH=$folder/daemon:$folder/client/cli:$PATH exec "$folder/client/examples/seedd-demo" "$@"
