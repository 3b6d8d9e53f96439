test('manual', find_program('bash'),
  args: [files('test_manual.sh'), meson.project_source_root() / 'deploy', seedd_daemon, seedctl],
  suite: 'integration',
)
test('units', find_program('bash'),
  args: [
    files('test_units.sh'),
    meson.project_source_root() / 'deploy',
    meson.project_build_root() / 'deploy',
    seedd_daemon.full_path(),
    seedctl.full_path(),
  ],
  depends: harness_programs,
  suite: 'integration',
  timeout: 120,
)

# For check_package.sh.
executable('hung_rank', 'hung_rank.c', dependencies: seedd, include_directories: '../..')
