holdfast(7)

# NAME

holdfast - locks, semaphores, transactions and snapshots between processes

# DESCRIPTION

Holdfast has three parts. The daemon, *holdfastd*(8), owns a lock table in shared
memory, admits clients, cleans up after dead ones and finds deadlocks. Programs
lock through the library, which works on the table directly. The tool,
*holdfast*(1), locks from the shell and shows who blocks whom.

With *holdfast-etcd*(8) on each of several hosts, a lock on a _cluster key_
excludes the processes of them all. It lapses if its host loses touch with the
others.

Any other lock has no lease, and lasts until its holder releases it or dies. A
client may be killed at any moment without disturbing the others. So may the
daemon: locks stay held and sessions go on locking, while new connections, cleanup
and deadlock detection wait for it to return.

Every admitted client can write the whole table. Programs that do not trust each
other need separate daemons.

# THE LIBRARY

Include _holdfast.h_, from C11 or C++, and build with:

```
cc prog.c $(pkg-config --cflags --libs holdfast)
```

The library does not print, exit or install signal handlers.

- *hf_connect*(3): sessions, nested sessions, threads, cancellation and fork
- *hf_strerror*(3): results and messages
- *hf_name*(3): keys
- *hf_lock*(3): locking and unlocking
- *hf_fence*(3): tokens and lapses of cluster keys
- *hf_cancel*(3): ending a wait
- *hf_finish*(3): waiting in an event loop
- *hf_poller_create*(3): many such waits at once
- *hf_sem_acquire*(3): semaphores
- *hf_blockers*(3): who is in the way
- *hf_mark_consistent*(3): learning that a holder died
- *hf_begin*(3): transactions
- *hf_owner_create*(3): resource owners
- *hf_remember*(3): the program's own resources
- *hf_extend_lock*(3): relation extension
- *hf_xid_assign*(3): transaction ids
- *hf_snapshot_take*(3): snapshots

# WHAT A CLIENT NEEDS

Linux 5.14 or later, and leave to connect to the daemon's socket. It opens none of
the daemon's files by name, but a security module must let it receive their
descriptors and map them. Cluster keys need _/proc_.

Descriptors
	Two for all of a process's sessions with one daemon, one for each poller, and one
	for each session that uses *hf_fd*(3). Up to three more for a moment while it
	talks to the daemon. With a daemon of release 0.1, each session takes two.

Address space (*ulimit -v*)
	About 1,050 MiB for each daemon at the default settings, most of it 256 bytes
	for each of *max_locks*. The first use of a transaction id or a snapshot adds
	1,152 MiB, which is 18 bytes for each of *xid_history* rounded up to a power
	of two. The first use of a cluster key adds 188 MiB. A call that finds no room
	returns *HF_NO_MEMORY*. Only pages that are in use take memory, and they are
	shared.

Locked memory (*ulimit -l*)
	None. After *mlockall*(2) with *MCL_FUTURE*, a page for each daemon and one
	more while it connects; the table itself is not locked. Without
	*CAP_IPC_LOCK*, call *mlockall*() with *MCL_CURRENT* before connecting, since
	the kernel counts all address space against the limit.

System calls
	A *seccomp*(2) filter must allow *futex*, *kill*, *madvise*, *mprotect*, *mremap* and
	*munlock*, besides the usual calls on sockets, files and memory.

The parts of the table that a process has not come near are mapped without
access. So *mlockall*(2) after connecting, or a leak checker's scan, adds only a
few MiB to the table, and core dumps leave it out. The daemon gives back unused
pages within seconds, also after a library of release 0.1 has filled them all.

# MODES

The modes and their conflicts are PostgreSQL's, and apply to every kind of key.
For a reader/writer lock, use *HF_SHARE* and *HF_EXCLUSIVE*.

```
   Mode                       Conflicts with
1  HF_ACCESS_SHARE            . . . . . . . 8
2  HF_ROW_SHARE               . . . . . . 7 8
3  HF_ROW_EXCLUSIVE           . . . . 5 6 7 8
4  HF_SHARE_UPDATE_EXCLUSIVE  . . . 4 5 6 7 8
5  HF_SHARE                   . . 3 4 . 6 7 8
6  HF_SHARE_ROW_EXCLUSIVE     . . 3 4 5 6 7 8
7  HF_EXCLUSIVE               . 2 3 4 5 6 7 8
8  HF_ACCESS_EXCLUSIVE        1 2 3 4 5 6 7 8
```

# WAITING

A request waits if it conflicts with another session's hold, or with a request
that is already waiting. Conflicting requests are served in the order of their
arrival, so none starves. That order is changed in four cases:

- A session that already holds the key goes in front of the first waiter that
  its hold blocks. A nested session does the same for its ancestors' holds.
- A waiter is moved forward when that undoes a deadlock.
- Between the moment when the oldest waiter is woken and the moment when it
  runs, up to *max_overtakes* new requests may go first. A waiter further back
  can be overtaken that often for each waiter ahead of it.
- A waiter that has not come for its lock within *claim_timeout* (see
  *holdfastd.conf*(5)), because its process is stopped or frozen, is skipped
  until it runs again. It keeps its place.

If sessions wait for each other in a cycle that moving a waiter cannot undo, one
request fails with *HF_DEADLOCK*. It is usually the last to have been made.

# SEE ALSO

*holdfast*(1), *holdfastd.conf*(5), *holdfast-etcd*(8), *holdfastd*(8)
