# Each runs on the stand-in runtime, and on a GPU where there is one.
gpu_tests = [
  'copy',
  'host_made',
  'fingerprint',
]
gpu_test_support = files(
  'harness.c',
)
foreach name : gpu_tests
  sources = ['test_' + name + '.c', gpu_test_support]
  test('emulated_' + name,
    executable('emulated_test_' + name, sources, dependencies: client_emulated),
    suite: 'emulated',
    timeout: 300,
  )
  if have_cuda
    test('gpu_' + name, executable('gpu_test_' + name, sources, dependencies: client),
      suite: 'gpu',
      timeout: 600,
    )
  endif
endforeach
