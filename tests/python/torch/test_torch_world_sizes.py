"""Compares what ranks drew under torchrun with what one process draws."""

from pathlib import Path

import pytest
import torch
from launcher import FORKED_RANKS, torchrun

TASKS = ["GPT-2", "ConvNeXt"]
NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
def launches(request, tmp_path_factory):
    """Each rank's results, by world size."""
    folder = tmp_path_factory.mktemp(request.param)
    results = {}
    for world in (2, 3, 4, 1):
        options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={world}"]
        program = [Path(__file__).with_name("rank_program.py"), request.param, folder]
        log = folder / f"{world}.log"
        with torchrun([*options, *FORKED_RANKS, *program], log) as wait:
            status, output = wait(), log.read_text()
        assert "SIGKILL" in output if world == 2 else status == 0, output
        results[world] = [torch.load(folder / f"{world}-{rank}.pt") for rank in range(world)]
    return results


def of_ranks(launches, world, case):
    return [rank[case] for rank in launches[world]]


def gathered(parts):
    """The union of the ranks' dicts, which must not overlap."""
    union = {key: value for part in parts for key, value in part.items()}
    assert len(union) == sum(map(len, parts))
    return union


def assert_same_run(records, reference, steps):
    order, masks, losses = (
        gathered([record[field] for record in records]) for field in ("order", "masks", "losses")
    )
    assert order == {key: index for key, index in reference["order"].items() if key[0] in steps}
    assert masks == {key: mask for key, mask in reference["masks"].items() if key[0] >> 24 in steps}
    assert losses == pytest.approx({key: reference["losses"][key] for key in order}, abs=1e-4)


@pytest.mark.parametrize("micro_batch", [None, 2], ids=["whole", "accumulated"])
@pytest.mark.parametrize("wrapper", ["DDP", "FSDP2"])
@pytest.mark.parametrize("world", [1, 2, 4])
@pytest.mark.parametrize("task", TASKS)
def test_weights_order_masks_and_losses_ignore_the_layout(
    launches, task, world, wrapper, micro_batch
):
    reference = launches[1][0][task, "whole"]
    records = of_ranks(launches, world, (task, wrapper, micro_batch))
    assert all(record["weights"] == reference["weights"] for record in records)
    assert all(record["broadcast"] == 0 for record in records)
    assert_same_run(records, reference, range(4))


def test_the_runs_draw_in_every_random_module(launches):
    gpt2, convnext = (launches[1][0][task, "whole"]["masks"] for task in TASKS)
    per_block = {
        f"transformer.h.{n}.{name}"
        for n in (0, 1)
        for name in ("attn", "attn.resid_dropout", "mlp.dropout")
    }
    assert {name for _, name, _ in gpt2} == {"transformer.drop", *per_block}
    assert len(set(gpt2.values())) > 0.9 * len(gpt2)
    assert len({name for _, name, _ in convnext}) == 2
    assert len(set(convnext.values())) == 2


@pytest.mark.parametrize(("world", "steps"), [(2, range(6)), (3, [5, 6]), (4, [5, 6]), (1, [7, 8])])
@pytest.mark.parametrize("task", TASKS)
def test_a_killed_run_resumes_at_other_world_sizes(launches, task, world, steps):
    assert_same_run(
        of_ranks(launches, world, (task, "resumed")), launches[1][0][task, "whole"], steps
    )


@pytest.mark.parametrize("world", [1, 3, 4])
def test_a_mid_epoch_resume_reads_exactly_the_rest(launches, world):
    everything = launches[1][0]["all samples"]
    first, rest = (gathered(of_ranks(launches, size, "reader")) for size in (2, world))
    assert (sorted(first), sorted(rest)) == (list(range(36)), list(range(36, 103)))
    assert first | rest == everything
    assert sorted(everything.values()) == list(range(103))


@pytest.mark.parametrize("case", ["DTensor", "plain", "compiled", "pipeline"])
def test_model_parallel_runs_equal_one_process(launches, case):
    reference = launches[1][0]["one process"]
    records = of_ranks(launches, 4, case)
    assert {item for record in records for item in record["weights"].items()} == {
        *reference["weights"].items()
    }
    assert {row for record in records for row in record["outputs"]} == {*reference["outputs"]}
    for record in records:
        for row, output in record["outputs"].items():
            assert torch.equal(output == 0, reference["outputs"][row] == 0)
            torch.testing.assert_close(output, reference["outputs"][row], atol=1e-4, rtol=1e-4)


def test_packed_and_left_padded_batches_split_along_the_sequence(launches):
    for packed, left_padded in of_ranks(launches, 4, "ragged"):
        assert torch.equal(*packed)
        assert torch.equal(*left_padded)


def test_a_plain_tensor_under_tensor_parallelism_must_be_declared(launches):
    for message in of_ranks(launches, 4, "undeclared"):
        assert "may be split or replicated over ['tp']" in message


def test_rows_that_another_data_rank_has_in_this_run_are_refused(launches):
    messages = of_ranks(launches, 4, "repeated rows")
    assert [rank for rank in range(4) if messages[rank]] in ([0, 1], [2, 3])
    assert all("both have row 0 in step 0" in message for message in filter(None, messages))
    assert of_ranks(launches, 4, "exchanged rows") == [0] * 4


def test_uneven_and_empty_dtensor_shards_have_the_same_bytes(launches):
    assert (
        len({one for ranks in launches.values() for rank in ranks for one in rank["uneven"]}) == 1
    )


def test_forked_streams_vary_over_the_axes_that_they_name(launches):
    def groups(varies):
        values = [rank[varies] for rank in of_ranks(launches, 4, "streams")]
        return [values.index(value) for value in values]

    assert groups(()) == groups("split") == [0, 0, 0, 0]
    assert groups(("dp",)) == [0, 0, 2, 2]
    assert groups(("tp",)) == [0, 1, 0, 1]
    assert groups(None) == groups("ambient") == [0, 1, 2, 3]


@pytest.mark.parametrize("world", [2, 3, 4])
def test_broadcast_sends_a_tied_weight_once_and_verify_names_it(launches, world):
    records = of_ranks(launches, world, "broadcast")
    assert len({record["before"] for record in records}) == world
    for record in records:
        assert "0.weight" in record["error"]
        assert record["after"] == records[0]["before"]
        assert record["sent"] == 50 * 8 * 4


def test_every_rank_hears_of_one_ranks_meta_tensor(launches):
    for record in of_ranks(launches, 2, "broadcast"):
        assert ["on the meta device" in message for message in record["refusals"]] == [True, True]
