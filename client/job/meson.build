client_sources += files(
  'endpoint.c',
  'exchange.c',
  'job.c',
  'launcher.c',
  'lent.c',
  'lent_gather.c',
  'lent_join.c',
  'link.c',
  'private_daemon.c',
  'session.c',
  'wait.c',
)

client_needs += declare_dependency(
  compile_args: '-DSEEDD_BINDIR_FROM_LIBDIR="@0@"'.format(prefix_from_libdir / get_option('bindir')),
  dependencies: cc.find_library('dl'),
)
