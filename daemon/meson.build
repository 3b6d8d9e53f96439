daemon_needs = [
  proto,
  dependency('inih'),
  dependency('libsystemd'),
  dependency('libuv'),
  dependency('sqlite3'),
]
daemon_sources = files(
  'config.c',
  'jobs/activity.c',
  'jobs/block.c',
  'jobs/gather.c',
  'jobs/join.c',
  'jobs/marks.c',
  'jobs/report.c',
  'jobs/requests.c',
  'jobs/run.c',
  'jobs/user.c',
  'jobs/verdict.c',
  'log.c',
  'main.c',
  'server/connection.c',
  'server/listener.c',
  'server/process.c',
  'server/server.c',
  'store/database.c',
  'store/history.c',
  'store/marks.c',
)

seedd_daemon = executable('seedd', daemon_sources, dependencies: daemon_needs, install: true)
