vector_sources = files('cases.c', 'hash.c')
vectors = declare_dependency(
  link_with: static_library('vectors', vector_sources,
    dependencies: client.partial_dependency(includes: true),
  ),
)
test('vectors', executable('check_vectors', 'check.c', dependencies: [vectors, client]),
  suite: 'unit',
  timeout: 300,
)
test('accuracy', executable('accuracy', 'accuracy.c', dependencies: kernels),
  suite: 'unit',
  timeout: 300,
)

# The frozen vectors on NEON. Cross libraries exist only for libc, so it builds just the draw path.
# Clang compiles it, since a distribution's cross GCC may be too old for C23.
cross_compiler = find_program('clang-22', required: false, disabler: true)
qemu = find_program('qemu-aarch64', required: false, disabler: true)
if get_option('b_sanitize') == 'none'
  cross = [cross_compiler, '--target=aarch64-linux-gnu', '-std=gnu23', '-O2', '-Wall', '-Werror',
           '-D_GNU_SOURCE', '-DSEEDD_VERSION=""', '-ffp-contract=off', '-fno-math-errno',
           '-o', '@OUTPUT@']
  foreach folder : ['.', 'client/device/no_cuda', 'client/include', 'kernels/include', 'proto/include']
    cross += '-I' + meson.project_source_root() / folder
  endforeach
  neon_objects = []
  foreach isa : ['scalar', 'neon']
    foreach bits, sources : backend_sources
      neon_objects += custom_target('aarch64_@0@_@1@.o'.format(isa, bits),
        input: sources,
        output: 'aarch64_@0@_@1@.o'.format(isa, bits),
        depends: backends,
        command: cross + ['-r', '-DLANES_' + isa.to_upper(), '-DISA=' + isa, '-DREAL_BITS=' + bits,
                          '@INPUT@'],
      )
    endforeach
  endforeach
  check_neon = custom_target('check_vectors_aarch64',
    input: [neon_objects, draw_sources, plan_sources, vector_sources, 'check.c',
            '../../client/options.c', '../../client/tensor.c', '../../proto/error.c',
            '../../client/device/device.c', '../../client/device/driver.c',
            '../../client/device/no_cuda/runtime.c'],
    output: 'check_vectors_aarch64',
    depends: kernels_library,
    command: cross + ['@INPUT@', '-lm'],
    build_by_default: true,
  )
  test('vectors_neon', qemu,
    args: ['-L', '/usr/aarch64-linux-gnu', check_neon],
    suite: 'unit',
    timeout: 300,
  )
endif
