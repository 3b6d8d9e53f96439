seedctl(1)

# NAME

seedctl - inspect seedd and your jobs

# SYNOPSIS

*seedctl* [_OPTION_]... _COMMAND_ [_ARGUMENT_]...

# DESCRIPTION

seedctl shows what the ranks of your jobs have drawn, while they run, hang, or
after they have ended. It starts no daemon, except a private one that has exited
and left a history.

# COMMANDS

*status*
	Show whether the daemon answers, and what you hold in it.

*jobs*
	List the runs of your jobs with their seeds, newest first.

*show* [*--run* _NUMBER_] _JOB_
	Show each rank's process, device, step, streams and last draw, who has not
	joined, and who a collective call waits for. The default run is the latest.

*top* [*--interval* _SECONDS_] [*--count* _N_] [_JOB_]
	Show the ranks of your running jobs, with their rates. It refreshes on a
	terminal, and prints one frame into a pipe unless *--count* asks for more.

*check* [*--run* _NUMBER_] _JOB_
	Find ranks that share a stream and are out of lockstep on it, with the first
	draw that differs. A rank that is only behind is no fault.

*diff* _RUN_ _RUN_
	Find the first step and stream where two runs drew differently. A _RUN_ is a
	number that *jobs* lists, or a job's name for its latest run.

*metrics*
	Print the daemon's and your ranks' figures in Prometheus's text format.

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
if there is no such job. *check* and *diff* give 5 for a difference, and 6 if they
found none but could not compare all that they should.

# EXAMPLES

Find the rank that a hung job waits for:

	seedctl show lm

Find where run 12 left the path of run 9:

	seedctl diff 9 12

Save the first draw of the stream "init", as a job with seed 42 made it:

	seedctl draw normal --seed 42 --stream init --shape 3x4 -o init.npy

# SEE ALSO

*seedd*(8)
