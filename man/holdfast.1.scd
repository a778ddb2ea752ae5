holdfast(1)

# NAME

holdfast - run commands under locks, and see who blocks whom

# SYNOPSIS

*holdfast run* [_OPTION_]... _NAME_ [*--*] _COMMAND_ [_ARG_]...

*holdfast run* [_OPTION_]... _NAME_ *-c* _STRING_

*holdfast* _COMMAND_ [_OPTION_]... [_ARG_]

# OPTIONS

Every command takes these:

*--socket* _PATH_
	The daemon's socket. The default is *$HOLDFAST_SOCKET* or, if that is not
	set, _/run/holdfast/socket_.

*-h*, *--help*
	Print the command's options. *holdfast help* [_COMMAND_] does the same.

*-V*, *--version*
	Print the version.

A _TIME_ is a number of seconds, or has a unit: *.5*, *250ms*, *10m*, *1h*. A
_SESSION_ is an id from a listing. Scripts should use *--json*, whose fields are
permanent, though fields and values may be added. The tables for people may change.
_cli.md_, in the package's documentation, describes the fields.

The commands that look or intervene take no session, so they work when
*max_sessions* is reached. They give up on a daemon that is silent for 5 seconds.

# LOCKING

## run

Take the lock _NAME_, run a command, and release the lock when the command exits.
_NAME_ has 1 to 4096 bytes, and is the lock that programs take with *hf_name*(3).
The options and exit statuses are those of *flock*(1), with a few more; see
*DIFFERENCES FROM FLOCK*.

*-s*, *--shared*
	Lock in mode *share*.

*-x*, *-e*, *--exclusive*
	Lock in mode *exclusive*. This is the default.

*--mode* _MODE_
	Lock in any mode of *holdfast*(7), given by its number or by a name such as
	*row_share*.

*-k* _NAME_
	Take this lock too, in the same mode. It may be repeated. The command runs
	with all the locks or not at all, and the order of the names does not matter.

*--file*
	_NAME_ is a file or a directory, and a missing file is created. It is locked
	with *flock*(2), which excludes users of *flock*(1), and under the name
	*file:*_DEVICE_*:*_INODE_, in decimal. A wait for *flock*(2) is not listed,
	cannot be canceled, and is outside deadlock detection. The mode must be *share*
	or *exclusive*; *-k*, *--nest*, *--cluster* and *--slots* are refused.

*--robust*
	Set *HOLDFAST_ABANDONED=1* for the command if an earlier *--robust* run of
	this lock was killed, and unset it otherwise. That is so if the command or
	*holdfast* died of a signal, or if the command failed after being told to stop.
	The mark stays until a *--robust* command exits with 0, or until *holdfast
	clear*. The mode must be *exclusive* or stronger; *-k*, *-F*, *--cluster* and
	*--slots* are refused.

*--nest*
	Let this run work for the one that encloses it, and let the runs that its
	command starts work for this one. See *Runs inside runs*. *--file* is refused.

*--cluster*
	_NAME_ is a cluster key of 1 to 1024 bytes, as of *hf_cluster_name*(3), which
	excludes processes on every host of the cluster. The command finds its fencing
	token in *HOLDFAST_TOKEN*. See *Runs across hosts*. *-k*, *-F*, *--file*,
	*--robust* and *--slots* are refused.

*--slots* _N_
	Take one of the _N_ permits of the semaphore _NAME_, in place of a lock, so that
	at most _N_ such commands run at once. The permits are numbered from 0, and the
	command finds its own in *HOLDFAST_SLOTS*. _N_ is at most 65536. A lock of the same
	name is another thing; see *hf_sem_acquire*(3). A mode, *-k*, *--file*,
	*--robust* and *--cluster* are refused.

*--take* _K_
	With *--slots*, take _K_ permits, all at once. *HOLDFAST_SLOTS* then has their
	numbers, separated by commas. _K_ is at most _N_, and at most 16384.

*--label* _TEXT_
	What listings and the daemon's log call this run, cut to 63 bytes. The default
	is *run* and the command's name, without its arguments.

*-n*, *--nb*, *--nonblock*
	Give up if the lock is not free, or if no daemon is listening.

*-w*, *--wait*, *--timeout* _TIME_
	Give up after this long, counting from the start. Until then *run* also waits
	for a daemon to appear. One that is listening gets a second to answer, however
	short _TIME_ is.

	Without *-n* or *-w*, *run* waits 5 seconds for a daemon that has left its files
	behind, fails at once if there is no sign of one, and waits for the lock for ever.

*-E*, *--conflict-exit-code* _CODE_
	On giving up on the lock, exit with _CODE_ in place of 1. Without a daemon the
	status is still 66.

*-o*, *--close*
	Give the command no descriptor, so that the lock never outlasts *holdfast*.
	*-F* is refused.

*-F*, *--no-fork*
	Execute the command in this process, so that only the descriptor keeps the lock.

*-c*, *--command* _STRING_
	Run _STRING_ with *$SHELL -c*, or with _/bin/sh_. It comes after _NAME_.

*--verbose*
	Say how long the wait took, or who holds the lock.

## Runs inside runs

A run that another run's command starts, directly or not, is a child of that
_enclosing_ run. There are two kinds of child.

If either of the two has *--nest*, the inner run is _nested_. It does not wait for the
enclosing run's locks, and goes ahead of those who do. Runs that are nested side by
side still exclude each other, so this suits a parallel *make* under one lock. The
enclosing run counts as waiting for the inner one, so a deadlock through them is
detected, and one waiting run gives up. Permits make no exception for an enclosing
run. A nested run that would have more than 32 ancestors exits with 71.

If neither has it, or the inner run has *--file*, the inner run is _detached_: it may
have been left in the background, so it waits its turn like a stranger. But if it
conflicts with no holder, it goes ahead of those who wait for the enclosing run, so
*run -s* inside *run -s* does not wait behind a writer. A detached run that has waited
a second for something that an enclosing run holds, directly or through others' waits,
says so once on standard error.

If the enclosing run has ended, or uses another daemon or one of release 0.1, the
inner one is an ordinary run. Unsetting *HOLDFAST_PARENT* has the same effect.

## How long the lock lasts

The command inherits a descriptor, numbered 10 or above, and so do the processes
that it starts. A lock that is _kept_ lasts until the last of them has closed it or
ended.

The lock is kept if:

- the command dies of a signal other than SIGPIPE
- the command ends within 10 seconds of a SIGTERM, SIGINT, SIGHUP or SIGQUIT to
  *holdfast*
- *holdfast* is killed with SIGKILL
- *-F* is given

So the step that a script was waiting for is still protected when the script is
stopped. After any other end of the command, and always with *-o*, the lock is free
at once. If *holdfast* is killed, nothing but the descriptor protects the command.

A *run* that has to wait for a lock first closes any descriptor of that lock that it
has inherited, except from a run in which it is nested. So one that a script leaves
in the background does not wait for itself.

If the lock table is retired (see *holdfastd*(8)), the command gets SIGTERM within
a second, and *run* exits with 71 when it has ended. With *-F* it is not told.

## Runs across hosts

With *--cluster* the lock lasts only while this host is in touch with its cluster.
So *run* stops the command, and all its descendants, before another host can get the
lock. That includes descendants that have made a new session or lost their parent.
The times are in terms of the *ttl* of *holdfast-etcd*(8), as it was when the command
started. If *holdfastd*(8) is down then, the time that the lock has left stands for it.

- When a quarter of it remains, they get SIGTERM, and SIGCONT in case they are stopped.
- When a tenth remains, those that are left get SIGKILL, even if the host has got in
  touch again since.
- When all have ended, *run* says why and exits with 71.

A *run* that was stopped, or whose machine was suspended, sends what is due as soon as
it goes on. Until then, or if it is killed, only the token protects what the lock
guards. The same goes for work that the command has handed to a service, and for a
process that *run* may not signal, such as one under *sudo*. *run* waits 5 seconds for
such a process.

*run* needs _/proc_ to find the descendants. If the table is retired they get SIGTERM
within a second, and SIGKILL as above.

Where the lock would be kept after the command's end, *run* itself stays until the
last descendant has ended. A SIGTERM, SIGINT, SIGHUP or SIGQUIT in that time reaches
them all as SIGTERM. After any other end of the command the lock is free at once, and
what it has left in the background is not watched.

The command is not started while under a quarter of the *ttl* remains. *run* waits
while the host is out of touch, as long as *-w* allows. With *-n* it may take a few
round trips to etcd, and exits with 1 only if some process holds or awaits the key.
If the cluster does not answer in 2 seconds, or the host is in none, the status is 66.

A nested run cannot work under the enclosing run's cluster key, since its token would
fence that run out. If it asks for a conflicting mode, it exits with 71.

## Signals

Signals to *holdfast* are passed on to the command, except those of job control.
One that is sent to the process group reaches the command once. To tell the two
apart, *run* has a second child, called *hf-sentinel*. A signal that is sent to both
that and *holdfast* counts as one to the group. It is a program of its own, so
*pidof*(8), *pkill*(1) and *killall*(1) do not take it for *holdfast*.

If the command dies of Ctrl-C or another signal of the terminal, or exits with 128
plus its number, *holdfast* dies of it too, so that the calling script stops.

# DIFFERENCES FROM FLOCK

Paths
	_NAME_ is only a name: two paths of one file are two locks, *./lock* is the
	same lock in every directory, and neither excludes *flock*(1). Use *--file*. A
	name that starts with *./* or *../* gets a warning.

The descriptor form
	*flock 9* has no counterpart, and *holdfast run 9* exits with 64. Move the
	section into a script or a *-c* string. A script can lock all of itself with:

```
[ "$LOCKED" ] || LOCKED=1 exec holdfast run NAME "$0" "$@"
```

*-u*
	It exits with 64, and closing the descriptor does not release the lock. End the
	command where the lock should end, and go on outside it.

*--fcntl*, *--start* and *--length*
	They exit with 64, and *fcntl*(2) locks are never excluded. For ranges, give
	each part a name and take several with *-k*. To exclude a program that uses
	*fcntl*(2), keep to *flock*(1).

Background processes
	Under *flock*(1) they hold the lock after the command has exited, and here they
	do not. End the script with *wait*, or use *-F*. A server that a script starts
	does hold a lock that is kept; use *-o* to rule that out.

Commands that close their descriptors
	*sudo*, *ssh* and Python's *subprocess* close the descriptor, so what they start
	does not hold a lock that is kept. That is so with *flock*(1) too, but here
	closing or reusing 3 to 9 is harmless. Do not use *-F* with such commands, and put
	*holdfast run* inside them, as in *sudo holdfast run*.

*sudo* and the socket
	*sudo*, *cron* and *env -i* drop *$HOLDFAST_SOCKET*, so a *run* under them asks
	the default daemon, whose locks are other locks. Pass *--socket*, or use
	*sudo --preserve-env=HOLDFAST_SOCKET*.

Signals
	A signal kills *flock*(1) and leaves its command running. Here the command gets
	it, and *run* waits for the command. To signal only the wrapper, use SIGKILL.

The queue
	A shared request waits behind an earlier exclusive one, where *flock*(1) lets it
	pass. So writers are not starved. The exception is a run inside one that has the
	lock; see *Runs inside runs*.

The daemon
	*run* needs *holdfastd*(8) to get a lock, though not to go on holding it. Use *-w*
	to wait through a restart. Any user whom the daemon admits may take any name; with
	*--file*, it also takes the right to read the file.

# LOOKING

## status

Show the daemon's health, how full the table is, and the horizon with the session
that holds it back. It succeeds only if the daemon has a table in service. Takes
*--json*.

## locks

List what is held, waited for or abandoned. Each key has its holders first, then
its waiters in the order of the queue. Semaphores are listed in the same way, with
each holder's permits. Takes *--json*, and these filters, all of
which a lock must pass:

*--key* _KEY_
	That name or cluster key, or those numbers, such as *7* or *1/2*, in any other kind of key.

*--prefix* _TEXT_
	Keys that begin with _TEXT_.

*--hex*
	_KEY_ and _TEXT_ are given in hexadecimal, for names that are not text.

*--kind* _KIND_
	One of *name*, *cluster*, *id*, *relation*, *page*, *tuple*, *xid* and
	*extension*.

*--session* _SESSION_
	That session's locks.

*--waiting*
	Requests that are waiting.

## sessions

List the sessions. Each is running, waiting, or _kept_: its program has gone, and
a descriptor from *hf_keep_fd*(3) keeps its locks. This listing, *locks* and
*blockers* name the processes that have the descriptor, as far as the caller may
look into them in _/proc_. A nested or detached session is shown with its parent. Takes *--json*.

After the table has been retired, it lists the sessions that have to end before the
daemon makes a new one.

## blockers

Show the waiters as a tree. At its roots are the sessions that block others and
wait for nobody, the worst first, each with how long it has held its lock. Takes *--json*.

## deadlocks

Show the last 64 deadlocks since the daemon started: who waited for what, and who
held it. Those between hosts are in the log of *holdfast-etcd*(8) instead. Takes *--json*.

## contention

Show the keys that were waited for, the one with the most waiting first: how often,
how long in all and at most, how many waits timed out, and who was in the way when
the longest began. Takes *--json*.

It counts every wait of a millisecond or more, for a lock, an extension lock or a
semaphore. One that still goes on shows after half a second, up to 5 seconds behind. Waits
of programs with the 0.1 library are not counted. The history begins when the daemon
starts.

The daemon keeps 512 keys for each minute and each hour, in 25 MiB at most, and
prefers those with the most waiting. If waits had to be left out, a line on standard
error says how many.

*--since* _TIME_
	How far to look back, up to 48h. The default is 1h. It is rounded up to whole
	minutes, or beyond 1h to whole hours.

## cluster

Show this host's standing in its cluster: how long its locks stand without another
heartbeat, and what is wrong, if anything is. Then come the hosts, the sessions here
that wait for another host, and the keys that this host has, whether a session holds
them or not. Takes *--json*.

It exits with 0 only while this host can be granted cluster keys, and otherwise with
1, also on a host that is in no cluster. It asks only *holdfastd*(8), so it answers
while etcd or *holdfast-etcd*(8) is down.

## top

Keep a view of the rates, the root blockers, the most contended keys and the
longest waits on the terminal. Keys are ranked by their waiting in the last minute,
as *contention* counts it. *[in 7]* before a label says that the session is nested
in session 7, and *[from 7]* that it is detached from it. *q* quits.

*--interval* _TIME_
	How often to update it, from 100ms to 1h. The default is 1s.

## graph

Print who waits for whom in the DOT language. A solid arrow leads to a holder,
and a dashed one to a waiter further up the queue. A dotted line leads from a parent
to its child, and is an arrow unless the child is detached. Another host that is in the
way of a cluster key is a box with depth.

## metrics

Print the metrics in Prometheus's text format. To have them scraped, see
*metrics_listen* in *holdfastd.conf*(5).

## verify

Check the invariants of the live table, while its clients go on. It exits with 0
only if they all hold, and with 1 if one is broken or a stopped process keeps a
part from being checked. With *--json* it prints one object.

# INTERVENING

## cancel

*holdfast cancel* _SESSION_ ends the wait that the session is in, with
*HF_CANCELED*. The session keeps its locks and permits, and its later waits are not affected.
Only root and the session's own user may cancel.

## terminate

*holdfast terminate* _SESSION_ signals the session's process, if the caller has
the right to, and does not wait. The locks are released when the process dies,
unless they are kept. For a kept session, signal the processes that *sessions* names.
That includes a *run -F*, whose pid in the listings is still the command's.

All the sessions of a process end with it, and *terminate* says so if there are others.
To end just one wait in such a process, use *cancel*.

A pid that another process has since been given is never signaled. *terminate* refuses
if the caller or the session's process is outside the daemon's PID namespace.

*-s*, *--signal* _SIGNAL_
	A name or a number. The default is TERM.

## clear

*holdfast clear* _KEY_ removes the mark from an abandoned key, as
*hf_mark_consistent*(3) does. Repair what the key guards first. Any admitted user may
clear a key, and the daemon logs it. *--kind* and
*--hex* are as for *locks*, and the default kind is *name*.

# TESTING

These two start a private daemon and ignore *$HOLDFAST_SOCKET*. They use another
only if *--socket* names it.

## stress

Use every feature from many processes, checking that conflicting holds never
overlap and that every worker makes progress. It kills only what it started.

The first 32 workers also open up to four further sessions each, for nested sessions
and pollers. On a daemon of release 0.1, semaphores and nested sessions are left out,
and the report says so.

With a private daemon, a lost wake-up is a violation too: every process sleeps, with
no deadlock, in a wait that only the library's poll can end. This is not checked
between a kill and the next checkpoint.

*--clients* _N_
	The number of workers, up to 16384. The default is 32.

*--duration* _TIME_
	How long to run. The default is 10s.

*--seed* _N_
	Seed the workers' choices. Timing still varies, so no run repeats exactly.

*--kill*[=_N_]
	Kill _N_ workers a minute, or 6000.

*--kill-daemon*[=_N_]
	Kill the private daemon _N_ times a minute, or 30.

*--stall-timeout* _TIME_
	Fail after this long without progress. The default is 30s.

*--cluster*
	Make some of the keys cluster keys. It needs *--socket*. Runs on several hosts
	contend for them if they have the same *--seed* and *--clients*; each checks
	exclusion only among its own workers.

*--set* _KEY_=_VALUE_
	Give the private daemon a setting.

## bench

Measure what a lock costs on this machine, beside a mutex and *flock*(2).

*--duration* _TIME_
	How long to measure in all. The default is 3s.

# ENVIRONMENT

*HOLDFAST_SOCKET*
	The daemon's socket, unless *--socket* is given.

*HOLDFAST_PARENT*
	*run* sets it for its command to the handle of its session, and takes it for the
	enclosing run's. A program can pass it to *hf_open*(3) as _parent_, or set it from
	*hf_session_handle*(3) for a script that it starts.

*HOLDFAST_NEST*
	*run* sets it to 1 for its command if it has *--nest*, and unsets it otherwise. If
	it is set and not empty, a run is nested in *HOLDFAST_PARENT*.

*HOLDFAST_SLOTS*, *HOLDFAST_ABANDONED*, *HOLDFAST_TOKEN*
	See *--slots*, *--robust* and *--cluster*.

# EXIT STATUS

If *run* ran its command, the status is the command's, or 128+_N_ if signal _N_
killed it, or 71 if the table was retired or a cluster key was being lost. Otherwise:

*0*
	Success.

*1*
	The lock was not to be had, a check found a violation, or there was nothing
	that the caller may act on.

*64*
	Bad usage.

*66*
	No daemon answers, it does not admit this user, or it has no table in service.
	With *--file*, also that the file cannot be opened. With *--cluster*, also that
	the host is in no cluster or, with *-n*, out of touch.

*69*
	The command could not be executed.

*71*
	A system error, or a full table.

*73*
	With *--file*, the file system is full or read-only.

# EXAMPLES

Skip a nightly job if the last one is still running:

```
holdfast run -n nightly-report ./report.sh
```

Rebuild an index if the last update of it was killed:

```
holdfast run --robust index -c '
	[ -z "$HOLDFAST_ABANDONED" ] || ./rebuild || exit
	./update'
```

Give each job one of four GPUs:

```
holdfast run --slots 4 gpu -c 'CUDA_VISIBLE_DEVICES=$HOLDFAST_SLOTS ./train'
```

Keep a lock across two scripts, each of which also takes it when it is run alone:

```
holdfast run --nest database -c './backup.sh && ./migrate.sh'
```

Run a scheduler on one host at a time, with the others standing by:

```
holdfast run --cluster scheduler -c 'exec ./scheduler --fence "$HOLDFAST_TOKEN"'
```

Draw the waits:

```
holdfast graph | dot -Tsvg >waits.svg
```

# SEE ALSO

*flock*(1), *holdfast*(7), *holdfastd*(8), *holdfast-etcd*(8)
