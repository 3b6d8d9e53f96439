/* seedd.Leases, and Job.lease. */
#pragma once

#include "errors.h"

PyObject *leases_type_create(void);
extern PyMethodDef job_lease_methods[];
