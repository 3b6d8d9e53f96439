kernels_sources += files(
  'byte_view.c',
  'fingerprint.c',
)

fingerprint_flags = {'scalar': []}
if host_machine.cpu_family() == 'x86_64'
  fingerprint_flags += {
    'avx2': ['-mavx2', '-DSTRANDS_AVX2'],
    'avx512': ['-mavx512f', '-DSTRANDS_AVX512'],
  }
elif host_machine.cpu_family() == 'aarch64'
  fingerprint_flags += {'neon': ['-DSTRANDS_NEON']}
endif
foreach isa, flags : fingerprint_flags
  kernels_needs += declare_dependency(link_with: static_library('fingerprint_' + isa, 'chunk.c',
    c_args: flags + ['-DHASH_CHUNK=hash_chunk_' + isa],
    include_directories: kernels_includes,
    pic: true,
  ))
endforeach
