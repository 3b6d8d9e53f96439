python = import('python').find_installation(required: get_option('python'))
if not python.found()
  subdir_done()
endif
python_headers = python.dependency(version: '>= 3.11', required: get_option('python'))
if not python_headers.found() or not cc.has_header('dlpack/dlpack.h', required: get_option('python'))
  subdir_done()
endif

native_sources = files(
  'native/array.c',
  'native/broadcast.c',
  'native/collectives.c',
  'native/convert.c',
  'native/draw_call.c',
  'native/draw_options.c',
  'native/draws.c',
  'native/errors.c',
  'native/framework.c',
  'native/generator.c',
  'native/integers.c',
  'native/job.c',
  'native/leases.c',
  'native/module.c',
  'native/refusal.c',
  'native/sampler.c',
  'native/seed.c',
  'native/slots.c',
  'native/state.c',
)
subdir('seedd')

if get_option('wheel')
  install_subdir('seedd',
    install_dir: python.get_install_dir(pure: false),
    install_tag: 'python-runtime',
    exclude_files: ['meson.build'],
    exclude_directories: ['__pycache__', 'torch/__pycache__'],
  )
endif
