# This folder of the build is the importable package, laid out as in a wheel.
in_wheel = {
  'install': get_option('wheel'),
  'install_dir': python.get_install_dir(pure: false) / 'seedd',
  'install_tag': 'python-runtime',
}

# A wheel cannot hold the links of a versioned library.
package_library = shared_library('seedd',
  link_whole: client_library,
  dependencies: [client_needs, gpu_runtime],
  link_args: libseedd_link_args,
  link_depends: '../../libseedd.map',
  kwargs: in_wheel,
)

package_parts = [shared_module('_native', native_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  c_args: '-DPy_LIMITED_API=0x030B0000',
  gnu_symbol_visibility: 'hidden',
  dependencies: [seedd.partial_dependency(includes: true), python_headers.as_system()],
  link_with: package_library,
  install_rpath: '$ORIGIN',
  kwargs: in_wheel,
)]

# The library looks for the daemon beside itself.
foreach name, program : {'seedd': seedd_daemon, 'seedctl': seedctl}
  package_parts += custom_target('package-' + name,
    input: program,
    output: name,
    command: ['cp', '--remove-destination', '@INPUT@', '@OUTPUT@'],
    build_by_default: true,
    kwargs: in_wheel,
  )
endforeach

configure_file(
  input: '../from_source.py.in',
  output: '__init__.py',
  configuration: {'source': meson.current_source_dir()},
)
alias_target('python-package', package_parts)
