plan_sources = files(
  'plan.c',
  'request.c',
)
client_sources += plan_sources + files(
  'distributions.c',
  'initialize.c',
  'permutation.c',
  'run.c',
)
