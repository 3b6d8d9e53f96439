# Adds up meson's log. A Criterion program counts as the tests in it, any other program as one.
def counts:
  ((.stderr // "") + (.stdout // "")) as $log
  | (.result != "OK" and .result != "SKIP") as $failed
  | ($log | capture("Passing: (?<passed>\\d+) \\| Failing: (?<failed>\\d+)") | map_values(tonumber)
      | .skipped = ([$log | scan("\\[SKIP\\]")] | length))
    // {passed: (if .result == "OK" then 1 else 0 end), skipped: (if .result == "SKIP" then 1 else 0 end)}
  | .failed = ([.failed, if $failed then 1 else 0 end] | max);

map(counts)
| "\($name): \(map(.passed) | add) passed, \(map(.failed) | add) failed, \(map(.skipped) | add) skipped"
