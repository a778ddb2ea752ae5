hf_connect(3)

# NAME

hf_connect, hf_open, hf_disconnect, hf_session_id, hf_session_handle, hf_set_label, hf_check, hf_keep_fd - open and close a session

# SYNOPSIS

```
#include <holdfast.h>

hf_status hf_connect(const char *socket, const char *label,
                     hf_session **out);
hf_status hf_open(const hf_options *options, hf_session **out);
void hf_disconnect(hf_session *s);
uint64_t hf_session_id(const hf_session *s);
const char *hf_session_handle(hf_session *s);
hf_status hf_set_label(hf_session *s, const char *label);
hf_status hf_check(hf_session *s);
hf_status hf_keep_fd(hf_session *s, int *fd);
```

# DESCRIPTION

*hf_connect*() asks the daemon for a new session. If _socket_ is NULL, the path
comes from *HOLDFAST_SOCKET*. If that is unset it is _/run/holdfast/socket_, and
if it is set but empty the call fails. No other path is ever tried, because
programs that reach different daemons do not exclude each other. Set-user-ID
programs ignore the variable. Listings show the first 63 bytes of _label_, or
the program's name if it is NULL.

It waits up to 5 seconds for an answer. If nobody listens but a daemon has left
its files, it keeps trying for those 5 seconds, so a restart goes unnoticed. The
files are the socket itself or, for a path that ends in _socket_, the _table_
beside it. With neither there, it fails at once.

*hf_open*(), new in release 0.2, does the same with options. Zero is the default
of every field but _size_.

```
typedef struct hf_options {
    size_t size;
    const char *socket;
    const char *label;
    int64_t timeout_ms;
    const char *parent;
    uint64_t flags;
    char *error;
    size_t error_size;
} hf_options;
```

_size_
	*sizeof(hf_options)*, which is at most 4096 in any release. Fields beyond
	it count as zero. Fields that the library does not know must be zero.

_socket_, _label_
	As for *hf_connect*().

_timeout_ms_
	How long the whole call may take, up to *HF_FOREVER*. It keeps trying while
	no daemon listens, with or without files, and while the daemon has no table
	to offer. Any other refusal ends it at once. With 0 it waits as
	*hf_connect*() does.

_parent_
	NULL, or the handle of a session in any process, on whose behalf the new one
	works. Its requests then do not conflict with what its ancestors hold, and
	they count as waiting for it when deadlocks are sought. Its holds are its
	own, and outlast the parent. A session has 32 ancestors at most.

_flags_
	0, or *HF_DETACHED* with a _parent_ that may or may not be waiting for the
	new session. That then conflicts with its ancestors as a stranger does, but
	a request that conflicts with no holder goes ahead of the waiters that an
	ancestor blocks.

_error_, _error_size_
	If _error_ is not NULL, a failure's message is stored there, cut to
	_error_size_ bytes with its NUL. This serves callers that may be moved to
	another thread before they can call *hf_errmsg*(3).

*hf_disconnect*() aborts any open transaction and frees the session. By the time
it returns, everything that the session held is released. NULL is ignored.

*hf_session_id*() gives the number by which listings and *hf_blockers*(3) know
the session. It is not 0, and no other session of the same table ever has it.

*hf_session_handle*(), new in release 0.2, gives printable ASCII that names the
session and its table, for use as _parent_. Do not parse it. It lasts until
*hf_disconnect*(), and works in a fork child. For NULL it gives NULL.

*hf_set_label*(), new in release 0.2, changes the label without a system call.
_label_ is as for *hf_connect*(). A daemon of release 0.1 goes on listing the
first label.

*hf_check*() tells whether the session can still be used, without a system call.
Call it during long work that makes no other call.

*hf_keep_fd*() stores a new descriptor in \*_fd_. Should the session die, its
holds stay until the last copy of that descriptor is closed, so a child can
finish work under its parent's lock. *hf_disconnect*() releases them regardless.
The caller closes the descriptor. It is close-on-exec, and survives *fork*(2).

# THREADS AND PROCESSES

A session, with its owners and snapshots, may move between threads but serves
one at a time. The exception is *hf_cancel*(3). Two sessions conflict even if
they are in the same process.

The first session of a process takes two descriptors and maps the table. Further
sessions with the same daemon share those, unless the daemon is of release 0.1.
Each is still admitted by the credentials that the caller has then, counts
against *max_sessions*, and ends on its own.

A session ends when its process exits, is killed or calls *execve*(2). It
outlives a restart of the daemon. A child of *fork*(2) gets *HF_FORKED* from its
parent's sessions, and there *hf_disconnect*() frees memory and nothing else.

No call of the library is a cancellation point, and cancellation is disabled
while a resource's release callback runs. A *pthread_cancel*(3) takes effect
after the call has returned, and the session is then fit for another thread to
use or disconnect. To end a wait, use *hf_cancel*(3). No call is safe under
*PTHREAD_CANCEL_ASYNCHRONOUS*.

The library's descriptors, and those from *hf_keep_fd*() and *hf_fd*(3), are
never 0, 1 or 2, even if the program has closed those.

# RETURN VALUE

*HF_OK*, a status that any call may return (see *hf_strerror*(3)), or:

*HF_UNAVAILABLE*
	No daemon answered in time, or it has no table to offer.

*HF_INVALID*
	The path is empty or longer than 107 bytes, or an option is not valid.

*HF_DENIED*
	The daemon does not admit this user; see *holdfastd*(8).

*HF_VERSION*
	The daemon's protocol or table layout is not the library's, or there is a
	_parent_ and the daemon is of release 0.1.

*HF_STATE*
	The parent has ended, or belongs to another table. One that is kept by
	*hf_keep_fd*() has not ended.

*HF_FULL*
	There are already *max_sessions* sessions, or the parent has 32 ancestors.

*HF_SYSTEM*
	With *EMFILE*, the process is out of descriptors. With *EACCES*, a security
	module such as SELinux withheld one that the daemon sent.

After *hf_connect*() or *hf_open*() fails, *hf_errmsg*(NULL) has the cause and
the remedy.

# SEE ALSO

*hf_lock*(3), *hf_poller_create*(3), *hf_strerror*(3), *holdfast*(7)
