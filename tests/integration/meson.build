integration_tests = [
  'gather',
]
foreach name : integration_tests
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [client, criterion, harness]),
    depends: harness_programs,
    suite: 'integration',
    timeout: 300,
  )
endforeach
