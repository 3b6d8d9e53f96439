#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --requeue

# sbatch train.sbatch python train.py
#
# seedd.join() takes the job's name, rank and world size from srun. It uses the node's system
# service if there is one, and starts a private daemon if not. docs/jobs.md covers several nodes.
srun "$@"
status=$?

# The seed that this run used, and each rank's last draw, go into the job's output.
seedctl show "$SLURM_JOB_NAME"
exit $status
