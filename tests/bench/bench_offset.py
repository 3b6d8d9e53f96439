"""The cost of taking a draw's offset, with and without the page that records it."""

import harness

CASES = {
    "alone": "generator without a job",
    "stream": "job's stream, recorded",
    "default": "default generator (NULL), recorded",
    "explicit": "explicit offset, recorded",
}


def main() -> None:
    count = 1000 if harness.is_quick(__doc__) else 2_000_000
    program = harness.built("tests/bench/offset_cost")
    costs = {case: float(harness.output_of(program, case, count)) for case in CASES}
    table = harness.Table("Taking an offset")
    for case, label in CASES.items():
        table.at_most(label, costs[case], "ns", 30)
    table.at_most("of which recording", costs["stream"] - costs["alone"], "ns", 20)
    table.print()


if __name__ == "__main__":
    main()
