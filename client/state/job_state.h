#pragma once

#include <seedd/job.h>

/* For a job whose streams exist and are not yet shown to the daemon: opens its leases, and gives a
 * rank that replaces another its predecessor's offsets. */
seedd_status job_state_start(seedd_job *job, const seedd_job_options *options);
