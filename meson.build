project('seedd', 'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['buildtype=release', 'debug=true', 'warning_level=2', 'werror=true'],
)

cc = meson.get_compiler('c')
# Clang builds the fuzzers.
if cc.version().version_compare(cc.get_id() == 'clang' ? '< 22' : '< 16')
  error('seedd needs GCC 16 or later, and found @0@ @1@: set CC'.format(cc.get_id(), cc.version()))
endif
add_project_arguments(
  '-std=gnu23', # not as c_std, which knows it only in a meson newer than Debian 12's
  '-D_GNU_SOURCE',
  '-DSEEDD_VERSION="@0@"'.format(meson.project_version()),
  # A fused multiply-add that the source does not ask for would change the bits.
  '-ffp-contract=off',
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wformat=2',
  '-Wvla',
  language: 'c',
)

math = cc.find_library('m')
threads = dependency('threads')
xxhash = dependency('libxxhash')

subdir('kernels')
subdir('proto')
subdir('daemon')
subdir('client')
subdir('deploy')
if get_option('tests')
  subdir('tests')
endif
