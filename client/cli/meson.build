seedctl_sources = files(
  'ask.c',
  'describe.c',
  'jobs.c',
  'main.c',
  'output.c',
  'show.c',
  'status.c',
)
seedctl = executable('seedctl', seedctl_sources,
  dependencies: [client, dependency('jansson'), dependency('smartcols')],
  install: true,
)
