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

# The fingerprint's NEON code beside the scalar code, under emulation.
root = meson.project_source_root()
cross_command = [cross_compiler, '-O2', '-I', root, '-I', root / 'kernels/include', '-o', '@OUTPUT@']
hashers = []
foreach isa, flags : {'scalar': [], 'neon': ['-DSTRANDS_NEON']}
  hashers += custom_target(
    input: root / 'kernels/fingerprint/chunk.c',
    output: isa + '.o',
    depfile: isa + '.d',
    command: [cross_command, flags, '-DHASH_CHUNK=hash_chunk_' + isa, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@'],
  )
endforeach
test('neon_fingerprint', qemu,
  args: custom_target(
    input: ['check_neon.c', hashers],
    output: 'check_neon',
    command: [cross_command, '-static', '@INPUT@'],
  ),
  suite: 'unit',
)
