broadcast_support = files('../gpu/harness.c', 'group.c', 'samples.c')

broadcast_tests = {
  'host': declare_dependency(link_args: '-Wl,--wrap=exchange_gather'),
  'manifest': [],
  'nccl': standin_nccl,
  'route': [],
}
foreach name, needs : broadcast_tests
  test('broadcast_' + name,
    executable('test_' + name, 'test_' + name + '.c', broadcast_support,
      dependencies: [client_emulated, criterion, harness, needs],
    ),
    depends: harness_programs,
    suite: 'integration',
    timeout: 300,
  )
endforeach
