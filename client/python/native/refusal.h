/* A collective call whose arguments this rank cannot read still goes to the library, so that the
 * other ranks hear of it. Meanwhile the exception waits here. */
#pragma once

#include "errors.h"

struct refusal {
    PyObject *exception;
    PyObject *words; /* bytes */
};

/* If `refused`, takes the pending exception and returns its words, for the options' `refusal`. */
const char *refusal_begin(struct refusal *refusal, bool refused);

/* Raises the exception again, with what the library's failure says of it. */
void refusal_end(struct refusal *refusal);
