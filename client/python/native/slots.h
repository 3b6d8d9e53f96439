/* The functions behind seedd.slot_starts and seedd.slot_indices. */
#pragma once

#include <Python.h>

extern PyMethodDef slots_functions[];
