#!/bin/bash
# The recipe of docs/containers.md, with unshare in place of a container engine. It needs root, for
# a mapping of many uids, and exits with 77 if namespaces cannot be made.
#
#   container.sh BUILD_DIRECTORY EMPTY_DIRECTORY
set -Eeuo pipefail
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR

build=$1 work=$2
image=$work/image run=$work/run state=$work/state
first_uid=100000 daemon_uid=900 worker_uid=1000
started=()
trap 'kill -9 "${started[@]}" 2>/dev/null || true; wait' EXIT

eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        [ $SECONDS -lt $deadline ] || return
        sleep 0.02
    done
}

exits_with() {
    local status=0
    "${@:2}" || status=$?
    [ $status = "$1" ]
}

is_unshared() {
    [ "$(readlink "/proc/$1/ns/user")" != "$(readlink /proc/self/ns/user)" ]
}

# Makes a user namespace whose uid 0 is the host's $1, and sets namespace to a process in it.
map_users() {
    unshare --user sleep 300 &
    namespace=$!
    started+=("$namespace")
    eventually is_unshared $namespace
    echo "0 $1 65536" >/proc/$namespace/uid_map
    echo "0 $1 65536" >/proc/$namespace/gid_map
}

# The host's /usr stands in for the base image.
make_image() {
    mkdir -p "$image"/{usr,dev,proc,opt,run/holdfast,var/lib/holdfast}
    for name in bin sbin lib lib64; do
        if [ -L /$name ]; then cp -P /$name "$image"; elif [ -d /$name ]; then mkdir "$image/$name"; fi
    done
    cp "$build"/{holdfastd,.libs/holdfast,.libs/libholdfast.so.0} "$image/opt"
    chmod -R a+rX "$image"
}

# container daemon|worker UID GROUPS COMMAND...: becomes the parent of a container's PID 1. Only the
# daemon gets the state volume, and may write in the other.
container() {
    # shellcheck disable=SC2016 # the inner shell expands these
    exec nsenter --user --target "$namespace" \
        unshare --mount --pid --net --ipc --uts --fork --kill-child bash -ec '
        image=$1 run=$2 state=$3 role=$4 uid=$5 groups=$6
        for name in usr dev bin sbin lib lib64; do
            [ -L "/$name" ] || [ ! -d "/$name" ] || mount --rbind "/$name" "$image/$name"
        done
        mount -t proc proc "$image/proc"
        if [ "$role" = daemon ]; then
            mount --bind "$run" "$image/run/holdfast"
            mount --bind "$state" "$image/var/lib/holdfast"
        else
            mount --bind -o ro "$run" "$image/run/holdfast"
        fi
        exec env -i PATH=/opt:/usr/bin:/bin:/usr/sbin LD_LIBRARY_PATH=/opt chroot "$image" \
            setpriv --reuid "$uid" --regid "$uid" --groups "$groups" --pdeathsig KILL "${@:7}"
        ' bash "$image" "$run" "$state" "$@"
}

worker() {
    (container worker $worker_uid $daemon_uid "$@")
}

child_of() {
    grep -o '^[0-9]\+' "/proc/$1/task/$1/children"
}

# An engine runs the health check inside the daemon's container.
is_healthy() {
    nsenter --all --root --setuid $daemon_uid --setgid $daemon_uid --target "$daemon" \
        env -i LD_LIBRARY_PATH=/opt /opt/holdfast status >/dev/null 2>&1
}

start_daemon() {
    container daemon $daemon_uid $daemon_uid holdfastd --set max_locks=4096 --set max_sessions=64 &
    engine=$!
    started+=("$engine")
    eventually child_of $engine >/dev/null
    daemon=$(child_of $engine)
    eventually is_healthy
    grep -q '^NSpid:.*[[:space:]]1$' "/proc/$daemon/status"
}

start_holder() {
    container worker $worker_uid $daemon_uid holdfast run held sleep 300 &
    holder=$!
    started+=("$holder")
    eventually exits_with 1 worker holdfast run -n held true
}

unshare --user --map-root-user --mount --pid --net --fork --mount-proc true || exit 77
make_image
install -d -o $((first_uid + daemon_uid)) -g $((first_uid + daemon_uid)) "$run" "$state"
map_users $first_uid
start_daemon
start_holder

echo "A worker outside the daemon's group is refused."
(container worker $worker_uid $worker_uid holdfast run -n other true) && exit 1

echo "PID 1 stops on SIGTERM, and the lock outlasts its container."
kill -TERM "$daemon"
wait $engine
start_daemon
exits_with 1 worker holdfast run -n held true

echo "The lock outlasts a container that is killed."
kill -KILL "$daemon"
wait $engine || true
start_daemon
exits_with 1 worker holdfast run -n held true

echo "The lock goes with the holder's container."
kill -KILL "$(child_of $holder)"
worker holdfast run -w 30 held true

echo "The health check fails while the table is retired."
container worker $worker_uid $daemon_uid \
    holdfast run -F held sh -c 'echo holding; exec sleep 300' >"$work/holder" &
holder=$!
started+=("$holder")
eventually grep -q holding "$work/holder"
rm "$run/table"
eventually exits_with 1 eval 'is_healthy || false'
kill -KILL "$(child_of $holder)"
eventually is_healthy

echo "A worker under another mapping is refused, though its uid and group look right."
map_users 200000
exits_with 66 worker holdfast run -n other true
