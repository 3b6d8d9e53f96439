/* Broadcast and verify, as methods of seedd.Job, and fingerprints. */
#pragma once

#include <Python.h>

extern PyMethodDef broadcast_methods[];
extern PyMethodDef broadcast_functions[];
