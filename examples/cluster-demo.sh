#!/bin/sh
# One etcd and two hosts on loopback. It needs etcd and holdfast's three programs in PATH.
# shellcheck disable=SC2016 # the inner shells expand what is in single quotes
set -eu

work=$(mktemp -d)
started=
clean_up() {
    for pid in $started; do
        kill -KILL "$pid" 2>/dev/null || true
    done
    wait
    rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM
cd "$work"

fail() {
    echo "cluster-demo: $1" >&2
    tail -n 5 ./*.log >&2
    exit 1
}

# Runs a command until it succeeds, for about 30 seconds.
await() {
    for _ in $(seq 600); do
        ! "$@" >/dev/null 2>&1 || return 0
        sleep 0.05
    done
    fail "gave up waiting for: $*"
}

etcd_has_settled() {
    grep -q -e 'ready to serve client' -e 'address already in use' etcd.log
}

start_etcd() {
    for port in $(shuf -i 20000-30000 -n 10); do
        endpoint=http://127.0.0.1:$port
        peer=http://127.0.0.1:$((port + 1))
        : >etcd.log
        etcd --data-dir "etcd-$port" --listen-client-urls "$endpoint" \
            --advertise-client-urls "$endpoint" --listen-peer-urls "$peer" \
            --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" \
            --heartbeat-interval 20 --election-timeout 200 >>etcd.log 2>&1 &
        started=$!
        await etcd_has_settled
        ! grep -q 'ready to serve client' etcd.log || return 0
        started=
    done
    fail "found no free port for etcd"
}

# on HOST ARGUMENT...: runs the holdfast tool on that host.
on() {
    socket=$work/$1/socket
    shift
    HOLDFAST_SOCKET=$socket holdfast "$@"
}

# Leaves the pid of its holdfast-etcd in $!.
start_host() {
    holdfastd --config /dev/null --runtime-dir "$work/$1" 2>"$1-daemon.log" &
    started="$started $!"
    await on "$1" status
    holdfast-etcd --config /dev/null --socket "$work/$1/socket" --set "endpoints=$endpoint" \
        --set "host=$1" --set "state_dir=$work/$1-state" --set ttl=3s 2>"$1-etcd.log" &
    started="$started $!"
    await on "$1" cluster
}

# The resource that the lock guards. It refuses a token below the highest that it has seen.
echo 0 >highest
cat >store <<'END'
exec 9>>highest
flock 9
read -r highest <highest
if [ "$HOLDFAST_TOKEN" -lt "$highest" ]; then
    echo "   The store REFUSES a write from $1: token $HOLDFAST_TOKEN is below $highest."
    exit 1
fi
echo "$HOLDFAST_TOKEN" >highest
echo "   The store takes a write from $1, with token $HOLDFAST_TOKEN."
END

printf '\nStarting etcd, and the hosts alpha and beta with a ttl of 3 s.\n'
start_etcd
start_host alpha
alpha_keeper=$!
start_host beta

printf '\n1. The hosts take turns with the cluster key "ledger". Each turn has a higher token.\n'
for host in alpha beta beta alpha; do
    on $host run --cluster --wait 30 ledger sh store $host
done
printf '\nalpha$ holdfast cluster\n'
on alpha cluster

printf '\n2. A job on alpha takes the key, and alpha freezes. beta asks for the key.\n'
mkfifo thaw
exec 8<>thaw
HOLDFAST_SOCKET=$work/alpha/socket holdfast run --cluster --wait 30 ledger sh -c '
    sh store alpha && touch holding
    read -r _ <thaw || exit
    if sh store alpha; then touch accepted; else touch refused; fi
    read -r _ <thaw' 8>&- 2>job.log &
job=$!
started="$job $started"
await test -e holding
kill -STOP "$job" "$alpha_keeper"
echo "   beta waits until alpha has been silent for its ttl."
on beta run --cluster --wait 30 ledger sh store beta

printf '\n3. The job wakes, and writes as if it still had the key. Only the token stops it.\n'
echo >&8
await sh -c 'test -e refused || test -e accepted'
[ -e refused ] || fail "the store took a stale token"

printf '\n4. The rest of alpha wakes, ends the job, and joins the cluster again.\n'
kill -CONT "$job" "$alpha_keeper"
status=0
wait "$job" || status=$?
started=${started#"$job "}
echo "   holdfast run exits with status $status."
[ $status = 71 ] || fail "the lapse went unnoticed"
on alpha run --cluster --wait 30 ledger sh store alpha
