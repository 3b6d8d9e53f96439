/* The demo's stand-in for torchrun or srun: it starts processes and waits for them. */
#pragma once

#include "run.h"

/* Forks the ranks, and returns what they recorded. */
struct run launch_run(const struct settings *settings, int ranks, bool cpu_only);

void launch_seedctl_show(const char *seedctl, const char *job);
