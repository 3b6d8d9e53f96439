client_sources += files(
  'state.c',
)
