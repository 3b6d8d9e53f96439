/* The draws of seedd.Generator. */
#pragma once

#include <Python.h>

extern PyMethodDef draw_methods[];
