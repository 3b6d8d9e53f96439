test('manual', find_program('bash'),
  args: [files('test_manual.sh'), meson.project_source_root() / 'deploy', seedd_daemon, seedctl],
  suite: 'integration',
)
