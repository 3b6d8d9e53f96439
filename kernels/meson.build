kernels_includes = include_directories('..', 'include')
kernels_sources = files(
  'cpu/isa.c',
  'key.c',
  'torch/fill.c',
  'torch/randperm.c',
  'torch/twister.c',
)
kernels_needs = [math, threads, xxhash.partial_dependency(compile_args: true, includes: true)]

kernels_library = static_library('kernels', kernels_sources,
  include_directories: kernels_includes,
  dependencies: kernels_needs,
  pic: true,
)
kernels = declare_dependency(
  link_with: kernels_library,
  include_directories: kernels_includes,
  dependencies: kernels_needs,
)
install_headers('include/seedd/tensor.h', subdir: 'seedd')

subdir('cuda')
