client_sources += files(
  'draw.c',
  'state.c',
  'walk.c',
)
