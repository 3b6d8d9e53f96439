# Meson's cmake module would make CMake a need of every build.
foreach name : ['seedd-config.cmake', 'seedd-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'includedir': get_option('includedir'),
      'major': meson.project_version().split('.')[0],
      'prefix_from_libdir': prefix_from_libdir,
      'version': meson.project_version(),
    },
    install_dir: get_option('libdir') / 'cmake/seedd',
  )
endforeach
