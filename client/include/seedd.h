/* seedd: one seed, the same random bits at any world size, on any device, after any restart.
 *
 * A function that can fail returns a seedd_status, and seedd_error_message names the cause. A call
 * refused for its arguments changes nothing. Option structs begin with their own size, so that they
 * can grow; a zeroed field takes its default, and NULL means all defaults. Every other struct that
 * the caller allocates keeps its layout for ever. Strings are UTF-8. A function that fails to make
 * a handle sets it to NULL, and every close function accepts NULL. The library never prints, exits
 * or handles a signal. */
#ifndef SEEDD_H
#define SEEDD_H

#include <seedd/broadcast.h>
#include <seedd/collectives.h>
#include <seedd/draw.h>
#include <seedd/generator.h>
#include <seedd/job.h>
#include <seedd/lease.h>
#include <seedd/sampler.h>
#include <seedd/seed.h>
#include <seedd/slots.h>
#include <seedd/status.h>
#include <seedd/tensor.h>

#endif
