seedd(8)

# NAME

seedd - agree on seeds between the ranks of jobs on this node

# SYNOPSIS

*seedd* [_OPTION_]...

# DESCRIPTION

The ranks of a training job meet at their node's seedd to agree on one seed. It
records the seed, and reads what each rank draws from shared memory, for
*seedctl*(1) to show. A draw never waits for it: killing, freezing or upgrading
the daemon stalls no draw and changes no bit.

It listens on one Unix socket, its own or one from systemd, and reports readiness
and watchdog pings to systemd. A job belongs to the user who started it.

Users need not run it. Where no system service is installed, the library starts
a private daemon.

# OPTIONS

*--socket* _PATH_
	Listen here. The default is _/run/seedd/socket_. A stale socket is replaced.

*--admin-socket* _PATH_
	Also listen here, with mode 0600. Whoever can open this socket can see and
	change every user's jobs. Keep it out of folders that containers are given.

*--state-dir* _DIR_
	Keep the database here. The default is _/var/lib/seedd_. A database that is
	in use, damaged or newer is refused and left as it is.

*--node* _NAME_
	This node's name. The default is the host name.

*--etcd* _URL_[,_URL_...]
	Agree with other nodes through these members of an etcd cluster.

*--etcd-ca* _FILE_, *--etcd-cert* _FILE_, *--etcd-key* _FILE_
	The authority to trust, and this node's certificate and key, in PEM.

*--config* _FILE_
	Read the settings below from this file.

*--private*
	Serve only this user, in the background, and exit when idle.

*--help*, *--version*
	Print that and exit.

# CONFIGURATION

Each line is _key_ = _value_. The limits apply to each user: past one, that
user's request fails and others are still served.

*user_connections* = 16384
	Connections. A rank has one.

*user_descriptors* = 65536
	Open files: two for a rank, and one for a process.

*user_jobs* = 4096
	Runs that are joining or running.

*user_queued_bytes* = 4294967296
	Bytes of requests, replies and unfinished collective calls.

*history_runs* = 1000
	How many of the newest runs are kept, with their seeds.

*history_bytes* = 2147483648
	Bytes of their ranks' records. Past half of it, a new run drops the oldest
	ended ones.

*idle_seconds* = 60
	How long a private daemon stays without a connection.

*etcd_lost_seconds* = 15
	After how long a silent node counts as lost, and a lease fails.

*etcd_keep_seconds* = 600
	How long the keys of a finished run stay in etcd.

# FILES

_$XDG_STATE_HOME/seedd/HOST_
	A private daemon's socket, database, log and optional _seedd.conf_. By
	default it lies under _~/.local/state_.

# SEE ALSO

*seedctl*(1)
