proto_sources = files(
  'error.c',
  'folder.c',
  'frame.c',
  'merger.c',
  'message.c',
  'name.c',
  'page_reader.c',
  'plan.c',
  'plan_vote.c',
  'private_folder.c',
  'saved_job.c',
  'socket_path.c',
  'text.c',
)
proto_includes = include_directories('..', 'include', '../kernels/include')
proto_needs = [xxhash, dependency('libprotobuf-c')]

protoc = [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@']
wire = custom_target('wire',
  input: 'wire.proto',
  output: ['wire.pb-c.c', 'wire.pb-c.h'],
  command: protoc,
)
cluster_messages = custom_target('cluster',
  input: 'cluster.proto',
  output: ['cluster.pb-c.c', 'cluster.pb-c.h'],
  depend_files: 'wire.proto',
  command: protoc,
)

# Without the implicit folder, limits.h does not hide the system's.
proto_library = static_library('proto', proto_sources, wire,
  implicit_include_directories: false,
  include_directories: proto_includes,
  dependencies: proto_needs,
  pic: true,
)
proto = declare_dependency(
  link_with: proto_library,
  sources: wire[1],
  include_directories: proto_includes,
  dependencies: proto_needs,
)
install_headers('include/seedd/status.h', subdir: 'seedd')
