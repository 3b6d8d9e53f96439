/* A job's own lease handle, whose seed is the job's and not that of its latest run. */
#pragma once

#include <seedd/lease.h>

/* `named`: the user chose the job's name. Else every lease is refused. */
seedd_status leases_open_for_job(const seedd_job *job, bool named, seedd_leases **leases);

/* Later leases use this seed. */
void leases_set_seed(seedd_leases *leases, uint64_t seed);
