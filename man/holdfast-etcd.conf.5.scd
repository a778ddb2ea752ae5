holdfast-etcd.conf(5)

# NAME

holdfast-etcd.conf - settings of holdfast-etcd

# SYNOPSIS

_@CONFDIR@/holdfast-etcd.conf_

# DESCRIPTION

*holdfast-etcd*(8) starts from the defaults, applies the file, and then each
*--set* in order. *holdfast-etcd --check* reports the first mistake with its line,
or prints the settings that would apply. A change needs a restart.

The syntax is that of *holdfastd.conf*(5). If a key is repeated its last value
counts, for *endpoints* too. An empty value unsets a file or the user.

# SETTINGS

@SETTINGS@
# EXAMPLE

```
endpoints = https://etcd1:2379, https://etcd2:2379, https://etcd3:2379
ca_file = /etc/holdfast/etcd-ca.crt
user = holdfast
password_file = /etc/holdfast/etcd-password
```

The service runs as *holdfast-etcd*, so give its group the secrets:

```
chgrp holdfast-etcd /etc/holdfast/etcd-password
chmod 640 /etc/holdfast/etcd-password
```

That user needs these rights in etcd:

```
etcdctl role add holdfast
etcdctl role grant-permission --prefix holdfast readwrite /holdfast/
etcdctl user add holdfast
etcdctl user grant-role holdfast holdfast
```

# SEE ALSO

*holdfast-etcd*(8), *holdfastd.conf*(5)
