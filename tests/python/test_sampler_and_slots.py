import dataclasses
import pickle

import numpy as np
import pytest

import seedd


def order(sampler, cursor=0):
    """(row, index) of each real entry."""
    return [
        (int(row), int(index))
        for batch in sampler.batches(cursor)
        for row, index in zip(batch.rows[: batch.real], batch.indices, strict=False)
    ]


def test_a_resumed_epoch_gives_the_rest_in_order_at_another_world_size():
    alone = seedd.Sampler(1, 103, 12)
    whole, cursor = order(alone), alone.skip(0, 3)
    assert sorted(index for _, index in whole) == list(range(103))
    assert alone.steps_left(cursor) == 6
    ranks = [seedd.Sampler(1, 103, 12, micro_batch=3, rank=r, world_size=3) for r in range(3)]
    assert sorted(entry for rank in ranks for entry in order(rank, cursor)) == whole[36:]


@pytest.mark.parametrize("last_batch", ["uneven", "drop", "pad"])
@pytest.mark.parametrize("cursor", [0, 17, 995])
def test_batches_equal_single_reads(last_batch, cursor):
    sampler = seedd.Sampler(3, 1001, 13, micro_batch=3, rank=1, world_size=2, last_batch=last_batch)
    found = list(sampler.batches(cursor))
    assert len(found) == 3 * sampler.steps_left(cursor)
    for number, batch in enumerate(found):
        alone = sampler.read(cursor, number % 3)
        np.testing.assert_equal(dataclasses.asdict(batch), dataclasses.asdict(alone))
        cursor = alone.next_cursor if number % 3 == 2 else cursor


def test_the_fields_of_a_padded_last_batch():
    sampler = seedd.Sampler(1, 10, 8, rank=0, world_size=2, last_batch="pad", shuffle=False)
    assert (sampler.micro_batches, sampler.capacity) == (1, 4)
    batch = sampler.read(18)
    assert (len(batch.indices), batch.indices[0], batch.rows[0]) == (4, 8, 18)
    assert (batch.rows[batch.real :] >= seedd.FIRST_FILLER_ROW).all()
    assert (batch.epoch, batch.first_row, batch.global_count, batch.next_cursor) == (1, 18, 2, 20)
    assert (batch.sample_weight, batch.loss_weight) == (1, batch.real)


def test_a_sampler_pickles_with_its_options():
    sampler = seedd.Sampler(1, 50, 8, last_batch="drop", stream="validation")
    assert order(pickle.loads(pickle.dumps(sampler))) == order(sampler)
    assert len(order(sampler)) == 48
    assert order(sampler) != order(seedd.Sampler(1, 50, 8, last_batch="drop"))


@pytest.mark.parametrize(
    "option", [{"micro_batch": 0}, {"world_size": 0}, {"rank": 2**32}, {"last_batch": "keep"}]
)
def test_a_bad_sampler_option_is_named(option):
    with pytest.raises(seedd.Error, match=next(iter(option))):
        seedd.Sampler(1, 50, 8, **option)


def test_slots():
    lengths = np.array([2, 0, 3], np.int32)
    assert seedd.slot_starts(lengths).tolist() == [0, 2, 2, 5]
    assert seedd.slot_starts([2**31, 1], bytes_per_row=4).tolist() == [0, 2**33, 2**33 + 4]
    assert np.array_equal(seedd.slot_indices(lengths), [[0, 0, 2, 2, 2], [0, 1, 0, 1, 2]])
    assert np.array_equal(seedd.slot_indices(lengths, 1, 2), [[0, 2], [1, 0]])
    assert np.shape(seedd.slot_indices([])) == (2, 0)


@pytest.mark.parametrize(
    "call",
    [
        lambda: seedd.slot_starts([1, -1]),
        lambda: seedd.slot_starts([2**63]),
        lambda: seedd.slot_indices([2, 3], 0, 2**60),
        lambda: seedd.slot_indices([2, 3], 0, -1),
        lambda: seedd.slot_indices([2, 3], 6),
    ],
)
def test_bad_slots(call):
    with pytest.raises(seedd.Error):
        call()
