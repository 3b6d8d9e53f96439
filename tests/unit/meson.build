unit_tests = [
  'fingerprint',
  'generator',
  'page',
  'stream_table',
  'slots',
  'tensor',
]
foreach name : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [client, criterion]),
    suite: 'unit',
    timeout: 300,
  )
endforeach
