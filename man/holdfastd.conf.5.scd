holdfastd.conf(5)

# NAME

holdfastd.conf - settings of the holdfast daemon

# SYNOPSIS

_@CONFDIR@/holdfastd.conf_

# DESCRIPTION

Each line is _KEY_ *=* _VALUE_. There are no sections. A comment runs from *#*
or *;* to the end of the line. The case of a key does not matter, and a value may
be in quotes. The file is UTF-8 text of up to 1 MiB, and a line has up to 4096
bytes before its comment.

A duration needs its unit: *ms*, *s*, *m* (or *min*) or *h*, as in *5ms* or *1.5 s*. A
switch is *on*, *yes* or *true*, or else *off*, *no* or *false*.

If a key is repeated, its last value counts. The two lists are the exception:
each line adds to them, and an empty value empties them.

Names in a list are separated by commas or spaces. A quoted name is one name, as
in *"domain users", backup*. A semicolon separates nothing: *ann; bob* is a
mistake, and a comment after a list is best begun with *#*.

A name that cannot be found is a mistake too. A daemon that is starting only
warns of these two. It serves without the name, and admits it once a later lookup
finds it.

*holdfastd --check* reports the first mistake with its line, or prints the
settings that would apply. SIGHUP, which *systemctl reload holdfastd* sends, puts
them in force. A file with a mistake changes nothing. Sessions that are already
connected stay, even if their user is no longer admitted.

A setting that _needs a new table_ takes effect when the daemon next starts with
no session connected. The new table has none of the old one's abandoned keys, nor
its outcomes of transaction ids.

# SETTINGS

@SETTINGS@
# SEE ALSO

*holdfast*(7), *holdfastd*(8)
