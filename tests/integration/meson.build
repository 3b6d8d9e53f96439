integration_tests = [
  'check',
  'gather',
  'guards',
  'isolation',
  'join',
  'launchers',
  'restart',
  'seedctl',
]
foreach name : integration_tests
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [client, criterion, harness]),
    depends: harness_programs,
    suite: 'integration',
    timeout: 300,
  )
endforeach

foreach name : ['diff', 'service']
  test(name,
    executable('test_' + name, 'test_' + name + '.c',
      dependencies: [client, criterion, harness, dependency('sqlite3')],
    ),
    depends: harness_programs,
    suite: 'integration',
    timeout: 300,
  )
endforeach
test('private_daemon',
  executable('test_private_daemon', 'test_private_daemon.c',
    c_args: [
      '-DLIBRARY_FOLDER="@0@"'.format(get_option('libdir')),
      '-DPROGRAM_FOLDER="@0@"'.format(get_option('bindir')),
    ],
    dependencies: [seedd, criterion, harness, cc.find_library('dl')],
  ),
  depends: harness_programs,
  suite: 'integration',
  timeout: 300,
)
