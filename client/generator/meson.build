client_sources += files(
  'binding.c',
  'generator.c',
  'lock.c',
  'offsets.c',
  'position.c',
  'recorder.c',
  'state.c',
  'stream_table.c',
)
