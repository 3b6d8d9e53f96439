# C files that define kernels with GPU_KERNEL.
gpu_kernel_sources = files(
  'copy.c',
  'dense_32.c',
  'dense_64.c',
  'general_32.c',
  'general_64.c',
  'fingerprint.c',
)

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
gpu_ptx = []

if have_cuda
  # Meson's own CUDA support links cudart dynamically, and libstdc++ with it.
  toolkit = run_command(nvcc, '--dryrun', '-x', 'cu', '-c', '/dev/null', check: true).stderr()
  toolkit = toolkit.split('_HERE_=')[-1].split('\n')[0] / '..'
  cudart = cc.find_library('cudart_static', dirs: [toolkit / 'lib64', toolkit / 'lib'])
  cuda_headers = declare_dependency(compile_args: ['-isystem', toolkit / 'include'])

  # One PTX, assembled for each architecture that this nvcc knows and kept for later ones.
  known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  targets = ['compute_80']
  foreach architecture : ['sm_80', 'sm_90', 'sm_100']
    if architecture in known
      targets += architecture
    endif
  endforeach

  gpu_objects = []
  foreach source : gpu_kernel_sources
    compiled = custom_target(
      input: source,
      output: ['@BASENAME@.cuda.o', '@BASENAME@.ptx'],
      depfile: '@BASENAME@.d',
      command: [
        nvcc, '-x', 'cu', '-std=c++20', '-O3', '-c', '@INPUT@', '-o', '@OUTPUT0@',
        '-MD', '-MF', '@DEPFILE@', '--keep', '--keep-dir', '@OUTDIR@',
        '-I', meson.project_source_root(), '-I', meson.current_source_dir() / '../include',
        '-gencode', 'arch=compute_80,code=[@0@]'.format(','.join(targets)),
        # nvcc's list of host compilers lags behind GCC, which here compiles only the launch stubs.
        '--allow-unsupported-compiler',
        # Anything else would change the bits.
        '--fmad=false', '--ftz=false', '--prec-div=true', '--prec-sqrt=true',
        '-Xptxas', '--warn-on-spills' + (get_option('werror') ? ',--warning-as-error' : ''),
        '-Xfatbin', '-compress-all',
        '-Xcompiler', '-fPIC,-fno-exceptions,-fno-threadsafe-statics',
      ],
    )
    gpu_objects += compiled[0]
    gpu_ptx += compiled[1]
  endforeach
  gpu_kernels = static_library('gpu_kernels', gpu_objects, link_language: 'c')
else
  gpu_kernels = static_library('gpu_kernels', gpu_kernel_sources,
    include_directories: kernels_includes,
    pic: true,
  )
endif
