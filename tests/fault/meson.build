fault_needs = [criterion, harness, dependency('sqlite3')]
fault_tests = {
  'kills': executable('test_kills', 'test_kills.c', dependencies: [client, fault_needs]),
  'recovery': executable('test_recovery', 'test_recovery.c',
    c_args: '-DSAMPLES="@0@"'.format(meson.project_source_root() / 'tests/samples'),
    dependencies: [client, fault_needs],
  ),
  'storage': executable('test_storage', 'test_storage.c', 'disk.c',
    objects: seedd_daemon.extract_objects(daemon_sources),
    link_args: '-Wl,--wrap=malloc,--wrap=calloc',
    dependencies: [client, daemon_needs, fault_needs],
  ),
}
foreach name, program : fault_tests
  test(name, program, depends: harness_programs, suite: 'fault', timeout: 300)
endforeach
