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
# A program without the sanitizers cannot load a library that has them.
if get_option('b_sanitize') == 'none'
  test('installed', find_program('bash'),
    args: [files('test_installed.sh'), meson.project_build_root(), prefix, get_option('libdir')],
    depends: [harness_programs, libseedd, man_pages],
    suite: 'integration',
    timeout: 300,
  )
endif

# For check_package.sh.
executable('hung_rank', 'hung_rank.c', dependencies: seedd, include_directories: '../..')
