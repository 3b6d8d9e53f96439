# The library finds the daemon, and CMake the headers, by this path, so a prefix can be moved.
prefix_from_libdir = '..'
foreach _ : range(get_option('libdir').split('/').length() - 1)
  prefix_from_libdir = prefix_from_libdir / '..'
endforeach

client_includes = include_directories('..', 'include')
client_needs = [kernels, proto, threads]
client_sources = files(
  'options.c',
  'seed_op.c',
  'slots.c',
  'tensor.c',
)
subdir('broadcast')
subdir('device')
subdir('draw')
subdir('generator')
subdir('job')
subdir('sampler')
subdir('state')
subdir('torch_cpu')

# seedctl and the unit tests reach functions that the shared library hides.
client_library = static_library('client', client_sources,
  include_directories: client_includes,
  dependencies: client_needs,
  pic: true,
)
client_without_runtime = declare_dependency(
  link_with: client_library,
  include_directories: client_includes,
  dependencies: client_needs,
)
client = declare_dependency(dependencies: [client_without_runtime, gpu_runtime])

libseedd_link_args = [
  '-Wl,--version-script=' + meson.current_source_dir() / 'libseedd.map',
  # Threads run the library's code when they end, also after a dlclose.
  '-Wl,-z,nodelete',
]
libseedd = shared_library('seedd',
  link_whole: client_library,
  dependencies: [client_needs, gpu_runtime],
  link_args: libseedd_link_args,
  link_depends: 'libseedd.map',
  version: meson.project_version(),
  install: true,
)
seedd = declare_dependency(
  link_with: libseedd,
  include_directories: include_directories('include', '../kernels/include', '../proto/include'),
)

install_subdir('include', install_dir: get_option('includedir'), strip_directory: true)
import('pkgconfig').generate(
  name: 'seedd',
  description: 'The same random bits at any world size, on any device',
  libraries: ['-L${libdir}', '-lseedd'],
)
subdir('cmake')

subdir('cli')
if get_option('tests') or get_option('demo')
  subdir('examples')
endif
subdir('python')
