# A real daemon and real ranks. It goes with `client`, `client_emulated` or the shared library.
harness_arguments = [
  '-DSEEDD_PROGRAM="@0@"'.format(seedd_daemon.full_path()),
  '-DSEEDCTL_PROGRAM="@0@"'.format(seedctl.full_path()),
]
harness = declare_dependency(
  link_with: static_library('harness', 'daemon.c', 'program.c', 'ranks.c',
    c_args: harness_arguments,
    dependencies: [client.partial_dependency(includes: true), dependency('jansson')],
  ),
  compile_args: harness_arguments,
  include_directories: include_directories('../..'),
  dependencies: [threads, dependency('jansson')],
)
# For a test's `depends`.
harness_programs = [seedd_daemon, seedctl]
