foreach name : ['broadcast', 'join']
  test('lent_' + name,
    executable('test_' + name, 'test_' + name + '.c', 'nodes.c', broadcast_support,
      dependencies: [client_emulated, criterion, harness, standin_nccl],
    ),
    depends: harness_programs,
    suite: 'integration',
    timeout: 300,
  )
endforeach
