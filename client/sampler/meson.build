client_sources += files(
  'sampler.c',
  'schedule.c',
)
