/* Lends MPI's collectives to seedd. Copy this file and lender.c into your own program. */
#pragma once

#include <mpi.h>

#include <seedd.h>

/* Collective. The job's ranks are those of `comm`, whose own traffic is left alone. Close the job
 * before the lender, and the lender before MPI_Finalize. */
seedd_collectives lender_open(MPI_Comm comm);
void lender_close(seedd_collectives *collectives);
