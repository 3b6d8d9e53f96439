demo_sources = files(
  'demo/allreduce.c',
  'demo/buffer.c',
  'demo/dataset.c',
  'demo/launch.c',
  'demo/main.c',
  'demo/network.c',
  'demo/rank.c',
  'demo/report.c',
)
demo_needs = [math, threads, dependency('zlib'), cuda_headers]
demo = executable('seedd-demo', demo_sources, dependencies: [seedd, demo_needs, gpu_runtime])

open_mpi = dependency('ompi-c', include_type: 'system', required: false)
if open_mpi.found()
  executable('seedd-mpi', 'mpi/lender.c', 'mpi/main.c', dependencies: [seedd, open_mpi])
endif
