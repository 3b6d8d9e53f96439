broadcast_support = files('../gpu/harness.c', 'group.c', 'samples.c')

broadcast_tests = {
  'host': declare_dependency(link_args: '-Wl,--wrap=exchange_gather'),
  'manifest': [],
  'nccl': declare_dependency(dependencies: standin_nccl, link_args: '-Wl,--wrap=dlopen'),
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
if get_option('b_sanitize') == 'none'
  hashers = []
  foreach isa : ['scalar', 'neon']
    hashers += custom_target(
      input: '../../kernels/fingerprint/chunk.c',
      output: isa + '.o',
      depfile: isa + '.d',
      command: cross + ['-DSTRANDS_' + isa.to_upper(), '-DHASH_CHUNK=hash_chunk_' + isa,
                        '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@'],
    )
  endforeach
  check_hashers = custom_target(
    input: ['check_neon.c', hashers],
    output: 'check_neon',
    command: cross + ['-static', '@INPUT@'],
    build_by_default: true,
  )
  test('fingerprint_neon', qemu, args: check_hashers, suite: 'unit')
endif
