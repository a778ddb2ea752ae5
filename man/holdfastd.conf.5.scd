holdfastd.conf(5)

# NAME

holdfastd.conf - settings of the holdfast daemon

# SYNOPSIS

_@CONFDIR@/holdfastd.conf_

# DESCRIPTION

The daemon starts from the defaults, applies the file, and then each *--set* in
order. *holdfastd --check* reports the first mistake with its line, or prints the
settings that would apply.

SIGHUP, which *systemctl reload holdfastd* sends, puts a change in force. But a
setting that _needs a new table_ takes effect when the daemon next starts with no
session connected. The page _configuration.md_ says what either does to sessions.

# SYNTAX

Each line is _KEY_ *=* _VALUE_. There are no sections. A value may be in quotes.
Outside quotes, a comment runs from *#* or *;* to the end of the line. Letter case
matters only in the names of users and groups. If a key is repeated, its last
value counts.

The file is UTF-8 text of up to 1 MiB, with or without a byte order mark and with
any kind of line ending. A line has up to 4096 bytes before its comment.

A _switch_ is *on*, *yes*, *true* or *1*, or else *off*, *no*, *false* or *0*.

A _duration_ is a number and a unit: *ms*, *s*, *m* or *h*, or a longer name such
as *min* or *seconds*. Examples are *5ms* and *1.5 s*. It must come to whole
milliseconds. Unlike the options of *holdfast*(1), it must have its unit.

## Lists

A list has names or numbers, between commas or spaces. A repeated line or a
*--set* adds to it, and an empty value empties it.

*backup, users*
	Two names.

*backup users*
	Two names, of which neither is admitted unless both exist.

*"domain users"*
	One name. A name with a space needs its quotes.

*"domain users", backup* or *"domain users, backup"*
	Two names, since no name has a comma.

*"34 100"*
	Two numbers.

*ann; bob*
	A mistake, since the semicolon begins a comment. A daemon that is starting
	only warns, and admits ann.

*ann ; bob* or *ann; the admin*
	ann and a comment, with a warning. Begin the comment with *#* to avoid that.

# SETTINGS

@SETTINGS@
# SEE ALSO

*holdfast*(7), *holdfastd*(8)
