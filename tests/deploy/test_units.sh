# shellcheck shell=bash
# test_units.sh SOURCE BUILD SEEDD SEEDCTL: the units and the sample configuration, by systemd's tools.
set -euo pipefail
source=$1 build=$2 seedd=$3 seedctl=$4
if ! mkdir -p /run/systemd; then
    echo "skipped: systemd-analyze needs that folder, which this container lacks"
    exit 77
fi
folder=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$folder"' EXIT
trap 'echo "failed at line $LINENO" >&2' ERR
cd "$folder"

# verify KIND SERVICE SOCKET...: any complaint about these units fails.
verify() {
    mkdir "$1"
    sed "s|^ExecStart=\"[^\"]*\"|ExecStart=\"$seedd\"|" "$2" >"$1/seedd.service"
    cp "${@:3}" "$1"
    XDG_RUNTIME_DIR=$folder systemd-analyze "--$1" --man=no verify "$1"/* 2>&1 | tee complaints
    ! grep -q seedd complaints
}
verify system "$build/seedd.service" "$source"/systemd/*.socket
verify user "$build/systemd/user/seedd.service" "$source/systemd/user/seedd.socket"
systemd-analyze security --offline=true --threshold=20 system/seedd.service | tail -n 1

# The sample with every setting turned on, as Windows would save it.
{
    printf '\xef\xbb\xbf'
    sed -E 's/^#([a-z])/ \1/; s/$/\r/' "$source/seedd.conf"
} >config
systemd-socket-activate --listen "$folder/socket" --listen "$folder/admin" --fdname seedd.socket:admin \
    "$seedd" --state-dir state --config config &
until [[ -S admin ]]; do sleep 0.05; done
[[ ! -e state ]]
"$seedctl" --socket socket status
"$seedctl" --socket admin users
[[ $("$seedctl" --socket socket users 2>&1) == *"admin socket"* ]]

# Each key that the daemon knows is in the sample and in the man page.
grep -oP '\{"\K[a-z_]+(?=", &config)' "$source/../daemon/config.c" | while read -r key; do
    setting=$(grep "^#$key = " "$source/seedd.conf")
    grep -qxF "*$key* = ${setting##* }" "$source/man/seedd.8.scd"
done
