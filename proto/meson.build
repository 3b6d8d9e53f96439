proto_sources = files(
  'error.c',
  'name.c',
  'page_reader.c',
)
proto_includes = include_directories('..', 'include', '../kernels/include')
proto_needs = [xxhash]

proto_library = static_library('proto', proto_sources,
  include_directories: proto_includes,
  dependencies: proto_needs,
  pic: true,
)
proto = declare_dependency(
  link_with: proto_library,
  include_directories: proto_includes,
  dependencies: proto_needs,
)
install_headers('include/seedd/status.h', subdir: 'seedd')
