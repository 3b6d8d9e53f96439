seedctl_sources = files(
  'ask.c',
  'describe.c',
  'draw.c',
  'draw_box.c',
  'draw_file.c',
  'draw_format.c',
  'draw_kinds.c',
  'draw_numbers.c',
  'draw_order.c',
  'draw_pieces.c',
  'doctor.c',
  'jobs.c',
  'main.c',
  'output.c',
  'show.c',
  'status.c',
)
seedctl_needs = [dependency('jansson'), dependency('smartcols')]
seedctl = executable('seedctl', seedctl_sources,
  dependencies: [client, seedctl_needs],
  install: true,
)
