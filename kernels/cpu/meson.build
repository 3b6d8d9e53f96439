# Only these files get an instruction set's flags, so the library runs on any processor.
isa_flags = {'scalar': []}
if host_machine.cpu_family() == 'aarch64'
  isa_flags += {'neon': ['-DLANES_NEON']}
else
  isa_flags += {
    'avx2': ['-DLANES_AVX2', '-mavx2', '-mfma', '-mf16c', '-mtune=haswell'],
    'avx512': ['-DLANES_AVX512', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mfma',
               '-mtune=icelake-server', '-mprefer-vector-width=512'],
  }
endif

# At a batch's size, memcpy picks an instruction that is slower than a loop of vectors.
keep_loops = cc.get_supported_arguments('-fno-tree-loop-distribute-patterns')

transform_source = files('transforms.c')
backend_sources = {'32': files('backend.c', 'blocks.c', 'permute.c') + transform_source, '64': transform_source}
backends = []
foreach isa, flags : isa_flags
  foreach bits, sources : backend_sources
    backends += static_library(isa + '_' + bits, sources,
      c_args: flags + ['-DISA=' + isa, '-DREAL_BITS=' + bits, '-fno-math-errno'] + keep_loops,
      include_directories: kernels_includes,
      pic: true,
    )
  endforeach
endforeach

draw_sources += files(
  'backends.c',
  'batch.c',
  'isa.c',
  'parallel.c',
  'staging.c',
  'walk.c',
)
