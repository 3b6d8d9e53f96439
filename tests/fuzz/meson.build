# ./dev test builds `races` with ThreadSanitizer, and the fuzzers with clang.
executable('races', 'races.c', dependencies: [client, harness])

if cc.get_id() == 'clang' and get_option('b_sanitize').startswith('address')
  rig = declare_dependency(
    link_with: static_library('rig', 'messages.c', 'rig.c', daemon_sources, dependencies: daemon_needs),
    dependencies: daemon_needs,
  )
  fuzzers = []
  foreach name, needs : {'frame': proto, 'generator_state': client, 'page': rig, 'requests': rig}
    fuzzers += executable('fuzz_' + name, 'fuzz_' + name + '.c',
      dependencies: needs,
      link_args: '-fsanitize=fuzzer',
    )
  endforeach
  alias_target('fuzzers', fuzzers)
endif
