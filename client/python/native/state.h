/* The methods of seedd.Job that save and load its state. */
#pragma once

#include "errors.h"

extern PyMethodDef state_methods[];
