holdfast-etcd(8)

# NAME

holdfast-etcd - holdfast locks across hosts, on etcd

# SYNOPSIS

*holdfast-etcd* [_OPTION_]...

# DESCRIPTION

*holdfast-etcd* gets cluster keys from etcd for the processes of one host, keeps
them until another host asks, and gives them back. Run one beside each
*holdfastd*(8) whose clients use cluster keys. It runs in the foreground, and needs
no root, only to be admitted by the daemon. The page _cluster.md_ says how to set a
cluster up and what is promised.

It waits for the daemon and for etcd if they are not there yet. While etcd cannot be
used, the log, *holdfast cluster* and *systemctl status* give the cause and the remedy.

Held keys survive a restart of either program, as long as *holdfast-etcd* is back
before they lapse. *holdfast cluster* shows the time that is left.

# OPTIONS

*--config* _FILE_
	Read the settings from _FILE_, which must exist. Without this, the default
	file is read if there is one.

*--set* _KEY_=_VALUE_
	Apply a setting after the file. May be repeated.

*--check*
	Print the settings that would be in force, and exit. It checks that the files
	that they name can be read, and connects to nothing.

*--socket* _PATH_
	The daemon's socket. The default is *$HOLDFAST_SOCKET*, or else
	_/run/holdfast/socket_.

*-h*, *--help*
	Print a summary and exit.

*-V*, *--version*
	Print the version and exit.

# ETCD

It needs etcd 3.4.21 or later, or 3.5.6 or later, with these:

- The JSON gateway. In 3.4, a *--config-file* must say *enable-grpc-gateway: true*.
  An etcd that has *--listen-client-http-urls* serves it only there.
- *--auto-compaction-retention*, since each heartbeat is a write.
- With *--client-cert-auth*, a server certificate that also has the clientAuth usage.

Calls go to one endpoint until it fails, and then to the next. A reply from another
cluster than the first one is refused. Proxy variables in the environment are ignored.

[[ *Limit*
:[ *Value*
|  A reply, or one message of the watch
:  16 MiB, and 131,072 JSON objects
|  A reply's headers
:  64 KiB
|  Calls in flight
:  16, and 8 more for heartbeats
|  Calls that wait
:  4096

# METRICS

With *metrics_listen* it serves _/metrics_, under the same limits as the daemon. Each
name begins with *holdfast_etcd\_*.

[[ *Name*
:[ *Meaning*
|  in_touch
:  1 while this host can be granted keys
|  hosts
:  hosts in the cluster
|  entries
:  grants and requests of all hosts
|  keys, idle_keys
:  this host's keys; the unused ones
|  waiting_sessions
:  sessions that wait for the cluster
|  grants_total
:  keys granted to this host
|  recalls_total
:  keys given up for another host
|  idle_returns_total
:  keys given back for being idle
|  busy_total
:  refused requests with timeout 0
|  heartbeats_total
:  heartbeats that succeeded
|  failed_heartbeats_total
:  heartbeats that failed
|  lapses_total
:  times that this host lost its keys
|  evictions_total
:  silent hosts that this one removed
|  listings_total
:  times that all entries were read anew
|  deadlocks_total
:  this host's requests that were victims
|  calls_total
:  transactions, by _outcome_
|  call_seconds_total
:  the time that they took
|  failovers_total
:  moves to the next endpoint
|  logins_total
:  logins with the password
|  watch_breaks_total
:  watches that broke

Alert when *in_touch* is 0, and when *lapses_total* rises.

# SIGNALS

*SIGTERM*, *SIGINT*
	Give back the keys that nobody holds, and exit within 3 seconds.

*SIGHUP*
	Ignored. The password file is read at each login, and the certificates for each
	new connection.

# EXIT STATUS

*0*
	It was stopped, or *--check* found no mistake.

*1*
	It could not start, as when the daemon refuses it or has a *holdfast-etcd* already.

*64*
	A bad option.

*65*
	etcd cannot be trusted with tokens, as after a restore. The log says how to go on.

*78*
	A bad setting.

# FILES

_@CONFDIR@/holdfast-etcd.conf_
	The settings.

_/var/lib/holdfast-etcd_
	The default *state_dir*.

# SEE ALSO

*holdfast*(1), *holdfast-etcd.conf*(5), *holdfast*(7), *holdfastd*(8)
