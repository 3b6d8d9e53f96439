/* Lends the library the collectives of a Python object. */
#pragma once

#include "errors.h"

/* `lender` is a seedd._collectives.Lender. It becomes the context, and gets no new reference. */
bool collectives_read(PyObject *lender, seedd_collectives *collectives);
