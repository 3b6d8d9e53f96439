/* The function behind seedd.seed_ and seedd.make_seed. */
#pragma once

#include <Python.h>

extern PyMethodDef seed_functions[];
