#!/bin/bash
# Usage: dieharder.sh BUILD one|seeds|ranks|offsets|rows [TEST...]
# Runs dieharder's whole battery, or the numbered tests. A weak result is run again with more
# samples until it passes or fails.
set -eu
interleave=$1/tests/statistics/interleave
streams=$2
shift 2
choices=("${@/#/-d}")
for choice in "${choices[@]:--a}"; do
    "$interleave" "$streams" | dieharder -g 200 -Y 1 -k 2 -D test_name -D ntuple -D psamples \
        -D pvalues -D assessment "$choice"
done
