/* seedd.Job. Any thread may close one at any time, so its handle is reached only through these. */
#pragma once

#include "errors.h"

PyObject *job_type_create(void);
extern PyMethodDef job_functions[];

/* The handle, good until Python code next runs. Fails once the job is closed. */
seedd_job *job_handle(PyObject *self);

/* Brackets a call that waits for other ranks or the daemon: in between the GIL is released, and
 * the handle stays good. Ctrl-C, or closing the job, ends the wait. NULL means do not go on. */
seedd_job *job_begin_wait(PyObject *self);
bool job_end_wait(PyObject *self, seedd_status status);

/* The same for a call that any number of threads may be in. The caller releases the GIL. */
seedd_job *job_begin_shared(PyObject *self);
bool job_end_shared(PyObject *self, seedd_status status);

/* Keeps every job open while a default generator draws without the GIL. Hold before releasing the
 * GIL, and let go before taking it back: a thread that closes a job waits with the GIL. */
void jobs_hold(void);
void jobs_let_go(void);
