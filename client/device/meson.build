client_sources += files(
  'copy.c',
  'device.c',
  'draw.c',
  'driver.c',
  'launch.c',
  'self_check.c',
)

# The client's objects leave the CUDA runtime and the kernels undefined. gpu_runtime supplies them,
# and tests link the very same objects with a stand-in instead.
if have_cuda
  gpu_runtime = declare_dependency(
    link_with: gpu_kernels,
    dependencies: [cudart, cc.find_library('rt')],
  )
else
  cuda_headers = declare_dependency(include_directories: 'no_cuda')
  gpu_runtime = declare_dependency(link_with: [
    gpu_kernels,
    static_library('no_cuda', 'no_cuda/runtime.c', dependencies: cuda_headers, pic: true),
  ])
endif
client_needs += [cuda_headers, cc.find_library('dl')]
