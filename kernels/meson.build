kernels_includes = include_directories('..', 'include')
draw_sources = files(
  'bounds.c',
  'key.c',
  'layout.c',
  'recipe.c',
  'truncation.c',
)
subdir('cpu')
kernels_sources = draw_sources + files(
  'torch/fill.c',
  'torch/randperm.c',
  'torch/twister.c',
)
kernels_needs = [math, threads, xxhash.partial_dependency(compile_args: true, includes: true)]
subdir('fingerprint')

kernels_library = static_library('kernels', kernels_sources,
  include_directories: kernels_includes,
  dependencies: kernels_needs,
  link_with: backends,
  pic: true,
)
kernels = declare_dependency(
  link_with: kernels_library,
  include_directories: kernels_includes,
  dependencies: kernels_needs,
)
install_headers('include/seedd/tensor.h', subdir: 'seedd')

subdir('cuda')
