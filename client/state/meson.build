client_sources += files(
  'job_state.c',
  'leases.c',
  'line.c',
)
