# The C programs that the bench_*.py scripts run. Each NAME is built from NAME.c.
bench_programs = [
  'offset_cost',
]
foreach name : bench_programs
  executable(name, name + '.c', dependencies: client)
endforeach
executable('join_cost', 'join_cost.c', dependencies: [client, harness])
executable('crowd_cost', 'crowd_cost.c', dependencies: [client, harness])
executable('lease_cost', 'lease_cost.c', dependencies: [client, harness])
