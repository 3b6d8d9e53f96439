# shellcheck shell=bash
# check_package.sh PACKAGE HUNG_RANK: installs, upgrades and purges the package under a real systemd.
# Run it as root in a container that you will throw away; docs/operations.md says how.
set -euo pipefail
package=$1 rank=$2
[[ $(systemd-detect-virt --container) == systemd-nspawn ]] || {
    echo "this changes the whole system, so it runs only under systemd-nspawn" >&2
    exit 2
}
trap 'echo "failed at line $LINENO" >&2' ERR

eventually() {
    for _ in {1..300}; do
        "$@" >/dev/null 2>&1 && return
        sleep 0.1
    done
    "$@"
}
prints() { [[ $("${@:2}" 2>&1) =~ $1 ]]; }
as() { runuser -u "$1" -- env XDG_RUNTIME_DIR="/run/user/$(id -u "$1")" "${@:2}"; }
start_rank() { systemd-run --quiet --collect --unit "$1" --uid alice --setenv "SEEDD_JOB=$1" "$rank"; }
at_step() { prints "\"running\".*\"step\": $2," as alice seedctl --json show "$1"; }
property() { systemctl show --value --property "$1" seedd.service; }
replaced() { [[ $(property MainPID) != "$1" && $(property ActiveState) == active ]]; }

echo "install, and start on the first connection"
for user in alice bob; do id "$user" &>/dev/null || useradd --create-home "$user"; done
dpkg --install "$package" >/dev/null
[[ $(property ActiveState) == inactive ]]
start_rank hung
eventually at_step hung 7
[[ $(ps -o user= -p "$(property MainPID)") == seedd ]]

echo "users are kept apart"
prints "no jobs" as bob seedctl jobs
prints "Permission denied" as bob seedctl --user alice jobs
prints "admin socket" seedctl --socket /run/seedd/socket --user alice jobs
prints hung seedctl --user alice jobs
prints alice seedctl users
eventually prints "acts as UID" journalctl --unit seedd --priority info..info

echo "a hung rank outlasts a crash and an upgrade"
echo "user_jobs = 77" >>/etc/seedd.conf
daemon=$(property MainPID)
kill -KILL "$daemon"
eventually replaced "$daemon"
at_step hung 7
daemon=$(property MainPID)
dpkg-deb --raw-extract "$package" /tmp/newer
sed -i 's/^Version: .*/&+1/' /tmp/newer/DEBIAN/control
dpkg-deb -Znone --build /tmp/newer /tmp/newer.deb >/dev/null
dpkg --install /tmp/newer.deb >/dev/null
rm -r /tmp/newer /tmp/newer.deb
eventually replaced "$daemon"
at_step hung 7
grep -q "user_jobs = 77" /etc/seedd.conf

echo "the watchdog spares a healthy daemon and replaces a frozen one"
mkdir -p /run/systemd/system/seedd.service.d
printf '[Service]\nWatchdogSec=2\nTimeoutAbortSec=1\n' >/run/systemd/system/seedd.service.d/quick.conf
systemctl daemon-reload
systemctl restart seedd
daemon=$(property MainPID)
sleep 5
[[ $(property MainPID) == "$daemon" ]]
kill -STOP "$daemon"
systemctl kill --signal USR1 hung
eventually replaced "$daemon"
eventually at_step hung 8
rm -r /run/systemd/system/seedd.service.d
systemctl daemon-reload
systemctl stop hung
eventually prints '^0$' property NFileDescriptorStore
prints aborted as alice seedctl jobs

echo "a bad setting names its line in the journal"
echo "user_job = 1" >/etc/seedd.conf
systemctl restart seedd 2>/dev/null && false
eventually prints 'line 1: unknown key' journalctl --unit seedd --priority err
: >/etc/seedd.conf
eventually seedctl status

echo "without the system service, clients find the user unit"
systemctl stop seedd.socket seedd-admin.socket
rm -r /run/seedd
systemctl start "user@$(id -u alice)"
as alice systemctl --user start seedd.socket
start_rank private
eventually at_step private 7
as alice systemctl --user is-active --quiet seedd.service
as alice systemctl --user restart seedd.service
at_step private 7
systemctl stop private "user@$(id -u alice)"

echo "removal keeps the database, and a purge leaves nothing"
systemctl start seedd.service
dpkg --remove seedd >/dev/null
[[ ! -e /run/seedd && -e /var/lib/seedd/seedd.db ]]
eventually prints '^$' pgrep --uid seedd
dpkg --purge seedd >/dev/null
prints '^$' find /etc /run /usr /var/lib -name '*seedd*'
echo passed
