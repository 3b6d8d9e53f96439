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

# The library finds the daemon relative to itself, so an installed prefix can be moved.
bindir_from_libdir = get_option('bindir')
foreach folder : get_option('libdir').split('/')
  bindir_from_libdir = '..' / bindir_from_libdir
endforeach
client_needs += declare_dependency(
  compile_args: '-DSEEDD_BINDIR_FROM_LIBDIR="@0@"'.format(bindir_from_libdir),
  dependencies: cc.find_library('dl'),
)
