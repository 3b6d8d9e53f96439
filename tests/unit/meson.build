unit_tests = [
  'draw',
  'draw_layouts',
  'philox',
  'fingerprint',
  'generator',
  'page',
  'stream_table',
  'sampler',
  'seed_op',
  'slots',
  'tensor',
]
foreach name : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [vectors, client, criterion]),
    suite: 'unit',
    timeout: 300,
  )
endforeach
test('torch_cpu',
  executable('test_torch_cpu', 'test_torch_cpu.c', dependencies: [client, criterion, dependency('zlib')]),
  suite: 'unit',
  timeout: 300,
)
test('draw_costs',
  executable('test_draw_costs', 'test_draw_costs.c',
    dependencies: [vectors, client, criterion, harness],
    link_args: '-Wl,--wrap=pthread_create',
  ),
  depends: harness_programs,
  suite: 'unit',
  timeout: 300,
)
