holdfastd(8)

# NAME

holdfastd - the holdfast lock daemon

# SYNOPSIS

*holdfastd* [_OPTION_]...

*holdfastd* [_OPTION_]... *--private* *--* _COMMAND_ [_ARG_]...

# DESCRIPTION

*holdfastd* makes the lock table and hands it to the clients that it admits. It
releases the locks of those that die, breaks deadlocks and answers *holdfast*(1).
It runs in the foreground, and needs neither root nor a configuration file.

Stopping or killing it releases nothing. A daemon that starts on the same
directories takes over the table and its sessions. A second one is refused while
the first runs.

It admits root, its own user, the members of its own group, and those named by
*allow_users* and *allow_groups* in *holdfastd.conf*(5). The socket is open to
all, so that anyone else can be told how to get in.

In a user namespace, all unmapped users and groups appear under one id, usually
65534. The daemon does not admit them for sharing that id with it, but does if
the id is listed in *allow_users* or *allow_groups*.

# OPTIONS

*--config* _FILE_
	Read the settings from _FILE_, which must exist. Without this, the default
	file is read if there is one.

*--set* _KEY_=_VALUE_
	Apply a setting after the file, on every reload too. May be repeated.

*--check*
	Print the settings that would be in force, and exit. A user or group that
	cannot be found is an error here, and only a warning when the daemon starts.

*--runtime-dir* _DIR_
	Keep the socket and the table in _DIR_, which is _/run/holdfast_ by default.
	The daemon warns if it is not on a tmpfs, or is low on space.

*--state-dir* _DIR_
	Keep the state in _DIR_. The default is _/var/lib/holdfast_, or the
	directory of *--runtime-dir* if that is given. It must be a separate
	directory, on a disk, for transaction ids to stay unique after a reboot and
	for the daemon to notice that the runtime directory was removed.

*--force*
	Make a new table although sessions of a lost or incompatible one remain, or
	the record of transaction ids is missing. A sound table is kept regardless.
	Those sessions may still be at work under locks that others can now take, and
	ids may repeat, so use it only when the log asks for it.

*--private*
	Serve from a temporary directory while _COMMAND_ runs, with *HOLDFAST_SOCKET*
	set for it. No configuration file is read unless *--config* names one, and
	only warnings and errors are logged. As PID 1, the daemon reaps orphans.
	*NOTIFY_SOCKET* and the watchdog are left to _COMMAND_, whose unit then needs
	*NotifyAccess=all*.

	The directory is in *$XDG_RUNTIME_DIR* or _/dev/shm_ if one of them is a tmpfs,
	else in *$TMPDIR* or _/tmp_, and is closed to other users. If the daemon is
	root's, or *allow_users* or *allow_groups* is set, it is in _/dev/shm_ or _/tmp_
	with mode 0711, so that they can reach the socket.

*--user*
	Serve this user alone, with the defaults under *ONE USER'S DAEMON*.

*-h*, *--help*
	Print a summary of the options.

*-V*, *--version*
	Print the version.

# ONE USER'S DAEMON

With *--user*, a directory that the daemon makes is closed to others, and these
are the defaults:

*--config*
	*$XDG_CONFIG_HOME/holdfast/holdfastd.conf*, or the same under *~/.config*.

*--state-dir*
	*$XDG_STATE_HOME/holdfast*, or the same under *~/.local/state*.

*--runtime-dir*
	*$XDG_RUNTIME_DIR/holdfast*, or the same under */run/user/*_UID_. If the user
	owns neither, it is the state directory.

The user's last logout removes *$XDG_RUNTIME_DIR* and */run/user/*_UID_, and with
a table there it loses every lock. The daemon warns of that until *loginctl
enable-linger* has been run.

Clients do not find this daemon by themselves. It logs the value to give
*HOLDFAST_SOCKET*.

# SIGNALS

SIGHUP reloads the settings. SIGTERM and SIGINT stop the daemon. With
*--private*, they are passed to _COMMAND_ instead, as are SIGQUIT, SIGUSR1 and
SIGUSR2. One that is sent to the whole process group reaches _COMMAND_ once: a
second process, *hf-sentinel*, tells it from one to the daemon alone. If
the terminal's signal ends _COMMAND_, the daemon cleans up and dies of it too, so
that a calling script stops.

# SYSTEMD

_holdfastd.socket_ starts _holdfastd.service_ at the first connection. The daemon
reports its readiness and status, and feeds the watchdog.
_holdfastd@NAME.socket_ does the same for a separate instance, which runs as
the user and group _holdfast-NAME_. The user units of the same names as the first
two run *holdfastd --user*, and set *HOLDFAST_SOCKET* for the user's services.

# LOG

The log goes to standard error or, under systemd, to the journal. There an entry
has those of these fields that apply: *HOLDFAST_EVENT*, *HOLDFAST_SESSION*,
*HOLDFAST_PID*, *HOLDFAST_LABEL*, *HOLDFAST_KEY* and *HOLDFAST_MODE*. For
example:

```
journalctl HOLDFAST_EVENT=deadlock
journalctl HOLDFAST_EVENT=long-wait HOLDFAST_LABEL=importer
```

# FILES

_@CONFDIR@/holdfastd.conf_
	The default configuration file.

_socket_, _table_
	In the runtime directory: where clients connect, and the lock table.

_liveness_, _xids_
	In the state directory: the file whose byte locks show which sessions are
	alive, and the record of which transaction ids have been used.

_liveness-links_
	In the state directory: hard links to _liveness_, whose names tell the daemon
	which session has ended.

_daemon.lock_
	In both directories: the file whose lock keeps a second daemon out.

The daemon creates both directories. Do not remove their files while any session
is connected.

# EXIT STATUS

0 after a clean stop, 1 on a failure, 64 on bad usage and 78 on a bad setting.

With *--private* it is the status of _COMMAND_: 128+_N_ if signal _N_ killed
that, 126 if it cannot be run, and 127 if it was not found.

# SEE ALSO

*holdfast*(1), *holdfastd.conf*(5), *holdfast*(7), *holdfast-etcd*(8)
