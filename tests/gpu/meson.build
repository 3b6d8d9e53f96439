# Each runs on the stand-in runtime, and on a GPU where there is one.
gpu_tests = [
  'copy',
  'draw',
  'graph',
  'large',
  'vectors',
  'host_made',
  'fingerprint',
]
gpu_test_support = files(
  'draws.c',
  'harness.c',
)
foreach name : gpu_tests
  sources = ['test_' + name + '.c', gpu_test_support]
  test('emulated_' + name,
    executable('emulated_test_' + name, sources, dependencies: [vectors, client_emulated]),
    suite: 'emulated',
    timeout: 300,
  )
  if have_cuda
    test('gpu_' + name, executable('gpu_test_' + name, sources, dependencies: [vectors, client]),
      suite: 'gpu',
      timeout: 600,
    )
  endif
endforeach

if have_cuda
  test('exact_ptx', find_program('python3'), args: [files('check_ptx.py'), gpu_ptx], suite: 'unit')
endif

test('emulated_rules',
  executable('emulated_test_rules', 'test_rules.c', 'harness.c',
    dependencies: [client_emulated, criterion],
  ),
  suite: 'emulated',
  timeout: 300,
)

# This one also needs ranks, a daemon and NCCL.
sources = ['test_broadcast.c', broadcast_support]
test('emulated_broadcast',
  executable('emulated_test_broadcast', sources,
    dependencies: [client_emulated, harness, standin_nccl],
  ),
  depends: harness_programs,
  suite: 'emulated',
  timeout: 300,
)
if have_cuda
  test('gpu_broadcast', executable('gpu_test_broadcast', sources, dependencies: [client, harness]),
    depends: harness_programs,
    suite: 'gpu',
    timeout: 600,
  )
endif

emulated_seedctl = executable('emulated_seedctl',
  objects: seedctl.extract_all_objects(recursive: false),
  dependencies: [client_emulated, seedctl_needs],
)
test('emulated_doctor',
  executable('emulated_test_doctor', 'test_doctor.c',
    c_args: '-DEMULATED_SEEDCTL="@0@"'.format(emulated_seedctl.full_path()),
    dependencies: [client, criterion, harness],
  ),
  depends: [emulated_seedctl, harness_programs],
  suite: 'emulated',
  timeout: 300,
)
