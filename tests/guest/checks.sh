#!/bin/bash
# Runs in the guest, as root. The checks build on each other, so the first failure ends the run.
set -Eeuo pipefail
export SYSTEMD_PAGER='' SYSTEMD_COLORS=0 DEBIAN_FRONTEND=noninteractive

if [ "$0" != /opt/guest/checks.sh ]; then
    echo "This changes users and services, so it is only for the guest: make check-guest" >&2
    exit 1
fi

config=/etc/holdfast/holdfastd.conf

finish() {
    local status=$?
    [ $status = 0 ] || journalctl -n 60 -u 'holdfast*' -u holder -u leader -u store
    printf '\nRESULT=%s\n' $status
}
trap finish EXIT
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR

as() {
    setpriv --reuid "$1" --regid "$1" --init-groups -- "${@:2}"
}

exits_with() {
    local status=0
    "${@:2}" || status=$?
    [ $status = "$1" ]
}

eventually() {
    local deadline=$((SECONDS + 90))
    until "$@"; do
        if [ $SECONDS -ge $deadline ]; then
            echo "gave up waiting for: $*" >&2
            return 1
        fi
        sleep 0.2
    done
}

says() {
    grep -E -- "$1" <<<"$("${@:2}" 2>&1 || true)"
}

property() {
    systemctl show --value -p "$1" "${2:-holdfastd.service}"
}

replaced() {
    [ "$(property ActiveState)" = active ] && [ "$(property MainPID)" != "$1" ]
}

longer_than() {
    [ "$(wc -l </run/holder.out)" -gt "$1" ]
}

holder_goes_on() {
    eventually longer_than "$(wc -l </run/holder.out)"
}

lock_survived() {
    exits_with 1 as bob holdfast run -n held true
    says "\"pid\": *${holder}[^0-9]" as bob holdfast locks --json >/dev/null
    holder_goes_on
    holdfast verify >/dev/null
}

start_holder() {
    systemctl reset-failed holder 2>/dev/null || true
    : >/run/holder.out
    systemd-run --quiet --unit holder --uid alice -p Type=exec \
        -p StandardOutput=file:/run/holder.out -p StandardError=journal /opt/guest/holder 20000
    holder=$(property MainPID holder)
    holder_goes_on
}

a_worker_of_release_0_1_locks() {
    dpkg -i /opt/guest/0.1/*.deb >/dev/null
    useradd --user-group --groups holdfast alice
    useradd --user-group --groups holdfast bob
    useradd --user-group eve
    echo 'log_lock_waits = 2s' >>$config
    start_holder
    says ' 0\.1\.' holdfast --version
    lock_survived
}

its_lock_and_a_wait_survive_the_upgrade() {
    local old
    old=$(property MainPID)
    systemd-run --quiet --unit waiter --uid bob holdfast run held touch /tmp/granted
    eventually says '"granted": *false' holdfast locks --json >/dev/null
    dpkg --force-confold -i /opt/guest/*.deb >/dev/null
    replaced "$old"
    says 'libholdfast.*deleted' cat "/proc/$holder/maps" >/dev/null
    grep -qx 'log_lock_waits = 2s' $config
    lock_survived
    as bob holdfast run -n --slots 2 new true
    as bob python3 -c 'import holdfast; assert not holdfast.Lock("held").acquire(blocking=False)'
    test ! -e /tmp/granted
    kill -9 "$holder"
    eventually test -e /tmp/granted
}

packages_install() {
    dpkg --purge holdfast holdfast-etcd >/dev/null
    rm -rf /run/holdfast /var/lib/holdfast
    dpkg -i /opt/guest/*.deb
    systemctl --quiet is-enabled holdfastd.socket
    systemctl --quiet is-active holdfastd.socket
    test -f /usr/share/man/man3/hf_unlock.3.gz
    test -f /usr/share/doc/holdfast/operating.md
    holdfastd --private -- holdfast run -n any true
}

units_verify_and_are_confined() {
    local complaints
    complaints=$(systemd-analyze verify --man=no --recursive-errors=no \
        holdfastd.{service,socket} holdfastd@any.{service,socket} holdfast-etcd.service 2>&1)
    [ -z "$complaints" ]
    says nss-user-lookup.target property After >/dev/null
    systemd-analyze security --threshold=20 holdfastd.service | tail -n 1
    systemd-analyze security --threshold=20 holdfastd@any.service | tail -n 1
    systemd-analyze security --threshold=20 holdfast-etcd.service | tail -n 1
}

a_connection_starts_the_daemon() {
    systemctl stop holdfastd.service 2>/dev/null
    [ "$(property ActiveState)" = inactive ]
    eventually as alice holdfast status >/dev/null
    [ "$(property ActiveState)" = active ]
    [ "$(stat -c %U "/proc/$(property MainPID)")" = holdfast ]
    says . property StatusText
}

a_member_of_the_group_locks() {
    start_holder
    lock_survived
}

charged_kib() {
    awk '$1 == "shmem" { print int($2 / 1024) }' "/sys/fs/cgroup/system.slice/$1/memory.stat"
}

# Only before the first restart: the charge stays with the cgroup of the daemon that made the table.
the_fixed_part_is_charged_to_the_daemon() {
    echo "daemon: $(charged_kib holdfastd.service) KiB"
    [ "$(charged_kib holdfastd.service)" -ge 11000 ]
}

# The holder's 20,000 locks take 1,250 KiB.
locks_are_charged_to_their_holder() {
    [ "$(charged_kib holder.service)" -ge 1200 ]
}

# The unit's confinement must not cost the daemon a system call, or the links that it makes.
the_confined_daemon_lacks_nothing() {
    exits_with 1 says lacks journalctl -o cat -t holdfastd
    exits_with 1 says '^warning' holdfast status
    says . ls /var/lib/holdfast/liveness-links >/dev/null
}

an_outsider_is_refused_and_told_why() {
    exits_with 66 as eve holdfast run -n other true
    says 'holdfast.*allow_users' as eve holdfast status >/dev/null
    exits_with 1 as eve test -r /run/holdfast/table
}

the_lock_survives_a_restart() {
    local old
    old=$(property MainPID)
    systemctl restart holdfastd.service
    replaced "$old"
    lock_survived
}

the_lock_survives_stop_then_start() {
    systemctl stop holdfastd.socket holdfastd.service
    exits_with 66 as bob holdfast run -n held true
    holder_goes_on
    systemctl start holdfastd.service
    lock_survived
}

the_lock_survives_a_reload_that_admits_a_user() {
    local old
    old=$(property MainPID)
    echo 'allow_users = eve' >>$config
    systemctl reload holdfastd.service
    eventually as eve holdfast run -n other true
    [ "$(property MainPID)" = "$old" ]
    lock_survived
}

a_bad_file_fails_the_reload_and_changes_nothing() {
    local old
    old=$(property MainPID)
    echo 'max_lokcs = 5' >>$config
    exits_with 1 systemctl reload holdfastd.service 2>/dev/null
    eventually says max_lokcs journalctl -o cat -t holdfastd
    sed -i '$d' $config
    [ "$(property MainPID)" = "$old" ]
    as eve holdfast run -n other true
}

a_missing_user_and_a_strangers_flock_do_not_stop_a_start() {
    echo 'allow_users = late' >>$config
    systemctl stop holdfastd.service 2>/dev/null
    systemd-run --quiet --unit stranger --uid eve flock /run/holdfast sleep infinity
    eventually exits_with 1 flock -n /run/holdfast true
    systemctl start holdfastd.service
    says 'warning.*late' holdfast status
    useradd --user-group late
    eventually as late holdfast run -n other true
    systemctl stop stranger
    lock_survived
}

# More kills than systemd's default start limit allows.
the_lock_survives_kill_9() {
    local old
    for _ in 1 2 3 4 5 6; do
        old=$(property MainPID)
        kill -9 "$old"
        eventually replaced "$old"
    done
    lock_survived
}

the_watchdog_is_fed_and_replaces_a_hung_daemon() {
    local old fed
    old=$(property MainPID)
    fed=$(property WatchdogTimestampMonotonic)
    eventually exits_with 1 says "^$fed\$" property WatchdogTimestampMonotonic >/dev/null
    [ "$(property MainPID)" = "$old" ]
    kill -STOP "$old"
    eventually replaced "$old"
    says 'Watchdog timeout' journalctl -o cat -u holdfastd.service
    lock_survived
}

the_journal_has_fields() {
    exits_with 1 as bob holdfast run -w 4 held true
    eventually says '^ *HOLDFAST_KEY=.*held' journalctl -o verbose -t holdfastd
    says '^ *HOLDFAST_PID=[1-9]' journalctl -o verbose -n 1 HOLDFAST_EVENT=long-wait
}

an_instance_has_its_own_table_and_group() {
    local socket=/run/holdfast-blue/socket
    useradd --system --user-group --shell /usr/sbin/nologin holdfast-blue
    cp /usr/share/holdfast/holdfastd.conf /etc/holdfast/holdfastd-blue.conf
    systemctl --quiet enable --now holdfastd@blue.socket
    useradd --user-group --groups holdfast-blue carol
    eventually as carol holdfast run --socket $socket -n held true
    exits_with 66 as carol holdfast run -n other true 2>/dev/null
    says 'group.*holdfast-blue' as alice holdfast status --socket $socket
    systemctl reload holdfastd@blue.service
    lock_survived
}

as_dave() {
    XDG_RUNTIME_DIR=/run/user/$dave HOLDFAST_SOCKET=/run/user/$dave/holdfast/socket \
        HOME=/home/dave as dave "$@"
}

a_user_has_a_daemon_only_by_choice() {
    useradd --user-group --create-home dave
    dave=$(id -u dave)
    systemctl start "user@$dave.service"
    exits_with 3 as_dave systemctl --user --quiet is-active holdfastd.socket
    as_dave systemctl --user --quiet enable --now holdfastd.socket
    eventually as_dave holdfast run -n held true
    says "^HOLDFAST_SOCKET=/run/user/$dave/" as_dave systemctl --user show-environment
    test -f /home/dave/.local/state/holdfast/xids
    says 'warning.*log out' as_dave holdfast status
    loginctl enable-linger dave
    exits_with 1 says '^warning' as_dave holdfast status
}

a_users_lock_survives_a_restart_of_the_users_daemon() {
    as_dave systemd-run --user --quiet --unit keep holdfast run mine sleep infinity
    eventually exits_with 1 as_dave holdfast run -n mine true
    as_dave systemctl --user restart holdfastd.service
    as_dave systemctl --user reload holdfastd.service
    exits_with 1 as_dave holdfast run -n mine true
    as_dave systemctl --user stop keep
    as_dave holdfast run -w 30 mine true
}

# etcd's default peer URL names localhost, which the guest cannot resolve. Its data would fill /run,
# and systemd would then refuse to reload.
the_host_joins_a_cluster_once_it_is_told_to() {
    local url=http://127.0.0.1:23790 peer=http://127.0.0.1:23800
    exits_with 3 systemctl --quiet is-active holdfast-etcd.service
    systemd-run --quiet --unit store /opt/guest/etcd --data-dir /var/lib/store \
        --listen-client-urls $url --advertise-client-urls $url --listen-peer-urls $peer \
        --initial-advertise-peer-urls $peer --initial-cluster default=$peer
    printf 'endpoints = %s\nttl = 5m\n' $url >>/etc/holdfast/holdfast-etcd.conf
    systemctl --quiet enable --now holdfast-etcd.service
    eventually as bob holdfast cluster >/dev/null
    systemd-run --quiet --unit leader --uid alice holdfast run --cluster leader sleep infinity
    eventually says '"key": *"leader"' holdfast locks --json >/dev/null
    eventually still_leads
}

still_leads() {
    as bob holdfast cluster >/dev/null && exits_with 1 as bob holdfast run -n --cluster leader true &&
        systemctl --quiet is-active leader
}

the_cluster_key_survives_restarts() {
    systemctl restart holdfast-etcd.service
    eventually still_leads
    systemctl restart holdfastd.service
    eventually still_leads
    as bob python3 -c 'import holdfast
with holdfast.Lock("other", cluster=True, timeout=60) as held: assert held.token > 0'
}

the_lock_survives_a_reinstall() {
    local old instance keeper
    old=$(property MainPID)
    instance=$(property MainPID holdfastd@blue.service)
    keeper=$(property MainPID holdfast-etcd.service)
    dpkg -i /opt/guest/*.deb >/dev/null
    replaced "$old"
    [ "$(property MainPID holdfastd@blue.service)" != "$instance" ]
    [ "$(property MainPID holdfast-etcd.service)" != "$keeper" ]
    grep -qx 'allow_users = eve' $config
    lock_survived
    eventually still_leads
}

killing_the_holder_frees_the_lock() {
    kill -9 "$holder"
    as bob holdfast run -w 30 held true
}

purging_stops_the_services_and_keeps_the_ids() {
    dpkg --purge holdfast holdfast-etcd >/dev/null
    [ "$(property ActiveState)" != active ]
    [ "$(property ActiveState holdfastd@blue.service)" != active ]
    [ "$(property ActiveState holdfast-etcd.service)" != active ]
    test ! -e $config
    test -f /var/lib/holdfast/xids
    says . ls /var/lib/holdfast-etcd
}

for check in \
    a_worker_of_release_0_1_locks \
    its_lock_and_a_wait_survive_the_upgrade \
    packages_install \
    the_fixed_part_is_charged_to_the_daemon \
    units_verify_and_are_confined \
    a_connection_starts_the_daemon \
    a_member_of_the_group_locks \
    locks_are_charged_to_their_holder \
    the_confined_daemon_lacks_nothing \
    an_outsider_is_refused_and_told_why \
    the_lock_survives_a_restart \
    the_lock_survives_stop_then_start \
    the_lock_survives_a_reload_that_admits_a_user \
    a_bad_file_fails_the_reload_and_changes_nothing \
    a_missing_user_and_a_strangers_flock_do_not_stop_a_start \
    the_lock_survives_kill_9 \
    the_watchdog_is_fed_and_replaces_a_hung_daemon \
    the_journal_has_fields \
    an_instance_has_its_own_table_and_group \
    a_user_has_a_daemon_only_by_choice \
    a_users_lock_survives_a_restart_of_the_users_daemon \
    the_host_joins_a_cluster_once_it_is_told_to \
    the_cluster_key_survives_restarts \
    the_lock_survives_a_reinstall \
    killing_the_holder_frees_the_lock \
    purging_stops_the_services_and_keeps_the_ids; do
    $check
    echo "ok: ${check//_/ }"
done
