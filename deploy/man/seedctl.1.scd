seedctl(1)

# NAME

seedctl - inspect seedd and your jobs

# SYNOPSIS

*seedctl* [_OPTION_]... _COMMAND_ [_ARGUMENT_]...

# DESCRIPTION

seedctl shows what the ranks of your jobs have drawn, while they run, hang, or
after they have ended. It never starts a daemon.

# COMMANDS

*status*
	Show whether the daemon answers, and what you hold in it.

*jobs*
	List the runs of your jobs with their seeds, newest first.

*show* [*--run* _NUMBER_] _JOB_
	Show each rank's process, device, step, streams and last draw, who has not
	joined, and who a collective call waits for. The default run is the latest.

*export* [*--run* _NUMBER_] [*-o* _FILE_] _JOB_
	Write state that a job can load, from a live, hung or killed run.

*forget* [*--marks*] _JOB_
	Delete the runs and seeds of a job that is not running. With *--marks* its
	lease marks go too, after which its leases can repeat.

*users*
	List all users and what they hold. It needs the admin socket.

*draw* _KIND_ *--seed* _N_ *--shape* _SHAPE_ [_OPTION_]...
	Write the values of a draw or a slice of it, without a daemon.
	*seedctl draw --help* lists the kinds and their options.

*doctor*
	Check the daemon, the driver, NCCL and every kernel on every GPU. A part that
	is absent is no failure.

# OPTIONS

*--socket* _PATH_
	The daemon to ask. The default is the one that jobs use: *SEEDD_SOCKET*, else
	the system service, else your private daemon.

*--user* _USER_
	Run the command on the jobs of this user, given by name or UID. It needs the
	admin socket, by default _/run/seedd-admin/socket_.

*--json*
	Print JSON. Seeds are strings, since they can exceed 2^63.

*--help*
	Describe seedctl, or a command.

*--version*
	Print the version.

# EXIT STATUS

0 for success, 1 for a failure, 2 for wrong usage, 3 if there is no daemon, and 4
if there is no such job.

# EXAMPLES

Find the rank that a hung job waits for:

	seedctl show lm

Save the first draw of the stream "init", as a job with seed 42 made it:

	seedctl draw normal --seed 42 --stream init --shape 3x4 -o init.npy

# SEE ALSO

*seedd*(8)
