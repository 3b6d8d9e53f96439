# Named like the driver, because the library looks among the loaded objects for one of that name.
standin_runtime = declare_dependency(
  link_with: shared_library('cuda', 'device.c', 'memory.c', 'stream.c', 'work.c',
    soversion: '0',
    include_directories: kernels_includes,
    dependencies: [cuda_headers, threads],
  ),
  dependencies: cuda_headers,
)

emulated_kernels = static_library('emulated_kernels', gpu_kernel_sources,
  c_args: '-DGPU_EMULATED',
  include_directories: kernels_includes,
  override_options: 'optimization=1',
)

# Use it in place of `client`.
client_emulated = declare_dependency(
  compile_args: '-DGPU_EMULATED',
  link_with: emulated_kernels,
  dependencies: [client_without_runtime, standin_runtime],
)

# The library finds it by name, as it does a copy of NCCL that the process already has.
standin_nccl = declare_dependency(
  link_with: shared_library('nccl', 'nccl.c',
    soversion: '2',
    include_directories: [kernels_includes, proto_includes],
    dependencies: standin_runtime,
  ),
)
