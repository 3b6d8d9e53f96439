import io
import random

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Dataset, random_split

import seedd


def ambient_draws():
    return torch.rand(1, dtype=torch.float64).item(), np.random.rand(), random.random()


class Augmented(Dataset):
    def __len__(self):
        return 10

    def __getitem__(self, index):
        return index, *ambient_draws()


def epochs(rng, count, batch=4, **options):
    sampler = rng.sampler(10, batch)
    loader = DataLoader(rng.dataset(Augmented()), batch_sampler=sampler, collate_fn=list, **options)
    return [[item for items in rng.batches(loader) for item in items] for _ in range(count)]


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(
    ("workers", "context"), [(0, None), (2, "fork"), (4, "fork"), (2, "spawn")]
)
def test_augmentation_depends_on_epoch_and_sample_alone(start, workers, context):
    expected = epochs(start(), 2)
    options = {"multiprocessing_context": context, "persistent_workers": context == "spawn"}
    assert epochs(start(), 2, batch=3, num_workers=workers, **options) == expected
    assert len({value for epoch in expected for _, *values in epoch for value in values}) == 60


def test_loading_samples_leaves_the_training_generators_alone(rng):
    [indices, *_] = rng.sampler(10, 4)
    with rng.batch(0, [0]):
        expected = ambient_draws()
    with rng.batch(0, [0]):
        rng.dataset(Augmented())[indices[0]]
        assert ambient_draws() == expected
    with pytest.warns(UserWarning, match="outermost"):
        rng.dataset(Augmented())[0]


def test_every_seed_bit_reaches_torch_numpy_and_random(start):
    values = []
    for seed in [5, *(5 ^ (1 << bit) for bit in (0, 31, 32, 33, 47, 63))]:
        rng = start(seed)
        values += ambient_draws()
        for step, row in [(0, 0), (0, 1), (1, 0)]:
            with rng.batch(step, [row]):
                values += ambient_draws()
    assert len(set(values)) == len(values)


def test_a_step_is_consumed_with_its_last_micro_batch(rng):
    loader = DataLoader(range(10), batch_sampler=rng.sampler(10, 4, micro_batch=2))
    seen = []
    for _ in rng.batches(loader, lengths=lambda indices: indices + 1):
        batch = rng.current
        seen.append((batch.step, batch.ends_step, rng.step, len(loader)))
        assert len(batch.lengths) == len(batch.rows)
    assert seen[:4] == [(0, False, 0, 6), (0, True, 1, 4), (1, False, 1, 4), (1, True, 2, 2)]
    assert loader.batch_sampler.epoch == 1


def test_an_evaluation_batch_inside_the_loop_disturbs_nothing(start):
    def train(rng, evaluate):
        seen = []
        for _ in rng.batches(DataLoader(range(10), batch_sampler=rng.sampler(10, 4))):
            if evaluate:
                with rng.batch(100, range(7)):
                    assert len(rng.current.rows) == 7
            seen.append((rng.current.step, ambient_draws()))
        return seen, rng.state_dict()

    assert train(start(), evaluate=True) == train(start(), evaluate=False)


@pytest.mark.parametrize("micro_batch", [4, 2, 1])
def test_two_loaders_take_the_same_steps_with_any_micro_batches(rng, micro_batch):
    def steps(name):
        sampler = rng.sampler(12, 4, micro_batch=micro_batch, name=name)
        return (rng.current.step for _ in rng.batches(DataLoader(range(12), batch_sampler=sampler)))

    assert set(zip(steps("a"), steps("b"), strict=True)) == {(0, 1), (2, 3), (4, 5)}


def test_leaving_the_loop_closes_the_batch(rng):
    for _ in rng.batches(DataLoader(range(10), batch_sampler=rng.sampler(10, 4))):
        break
    with pytest.raises(seedd.Error, match="no batch is open"):
        rng.current  # noqa: B018


def test_a_sampler_on_its_own_still_changes_epoch(rng):
    sampler = rng.sampler(50, 50)
    [first], [second] = sampler, sampler
    assert first != second
    assert sorted(first) == sorted(second) == list(range(50))


def test_a_state_that_would_repeat_samples_is_refused(rng):
    loader = DataLoader(range(10), batch_sampler=rng.sampler(10, 4))
    before = rng.state_dict()
    for _ in loader:
        with pytest.raises(seedd.Error, match=r"loop over rng\.batches"):
            rng.state_dict()
        break
    assert rng.state_dict() == before


@pytest.mark.parametrize("fails_after_optimizer", [False, True])
@pytest.mark.parametrize("micro_batch", [4, 2])
def test_a_state_saved_in_a_handler_resumes_at_the_unfinished_step(
    start, micro_batch, fails_after_optimizer
):
    rng = start()
    loader = DataLoader(range(20), batch_sampler=rng.sampler(20, 4, micro_batch=micro_batch))
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)])
    try:
        for _ in rng.batches(loader):
            if not rng.current.ends_step:
                continue
            fails = rng.current.step == 2
            if not fails or fails_after_optimizer:
                optimizer.step()
                last_good = rng.state_dict()
            if fails:
                raise KeyboardInterrupt
    except KeyboardInterrupt:
        assert (rng.state_dict(), rng.step) == (last_good, 2 + fails_after_optimizer)


def test_an_exception_leaves_a_step_by_hand_unfinished(rng):
    with rng.batch(0, [0]):
        expected = rng.state_dict()
    try:
        with rng.batch(1, [0]):
            raise MemoryError
    except MemoryError:
        assert rng.state_dict() == expected


def test_a_completed_step_that_is_opened_again_stays_completed(rng):
    with rng.batch(0, [0]):
        torch.optim.SGD([torch.zeros(1, requires_grad=True)]).step()
    try:
        with rng.batch(0, [1]):
            raise KeyboardInterrupt
    except KeyboardInterrupt:
        assert rng.step == 1


def test_a_step_whose_lengths_cannot_be_read_is_unfinished(rng):
    loader = DataLoader(range(10), batch_sampler=rng.sampler(10, 4))
    expected = rng.state_dict()
    try:
        next(rng.batches(loader, lengths=lambda _: []))
        pytest.fail("the lengths were accepted")
    except seedd.Error:
        assert rng.state_dict() == expected


def test_training_inside_a_handler_counts_its_steps(rng):
    try:
        raise FileNotFoundError
    except FileNotFoundError:
        loader = DataLoader(range(10), batch_sampler=rng.sampler(10, 4))
        assert [rng.step for _ in rng.batches(loader)] == [1, 2, 3]


def split(**options):
    return random_split(range(100), [80, 20], **options)[1].indices


def test_random_split_is_the_same_after_a_resume(start):
    rng = start(None)
    first, second = split(), split()
    with rng.batch(4, [0]):
        seed, state = rng.seed, rng.state_dict()
    assert first != second
    start(None).load_state_dict(state)
    assert [split(), split()] == [first, second]
    rng = start(seed)
    assert split() == first
    rng.load_state_dict(state)
    assert split() == second

    rng = start(None)
    split()
    with pytest.raises(seedd.Error, match="load the state first"):
        rng.load_state_dict(state)


def test_random_split_obeys_a_seed_of_the_users_own(rng):
    expected = torch.randperm(100, generator=torch.Generator().manual_seed(3))[80:].tolist()
    assert split(generator=torch.Generator().manual_seed(3)) == expected
    torch.manual_seed(3)
    assert split() == expected


def rest_of_run(rng, loader):
    with rng.fork("between"):
        between = torch.rand(1).item()
    return between, [(x.tolist(), rng.current.step, ambient_draws()) for x in rng.batches(loader)]


@pytest.mark.parametrize("seed", [None, 2**64 - 1])
def test_a_saved_state_resumes_the_run(start, seed):
    rng = start(seed)
    loader = DataLoader(range(10), batch_sampler=rng.sampler(10, 3))
    rest_of_run(rng, loader)
    next(rng.batches(loader))
    torch.save({"rng": rng.state_dict()}, file := io.BytesIO())
    expected = rest_of_run(rng, loader)

    rng = start(seed)
    loader = DataLoader(range(10), batch_sampler=rng.sampler(10, 3))
    rng.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True)["rng"])
    assert rest_of_run(rng, loader) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: {"rng": state}, "not what rng.state_dict"),
        (lambda state: {**state, "version": 2}, "version 2"),
        (lambda state: {**state, "state": state["state"].replace("0", "1")}, "damaged"),
        (lambda state: state, "saved with seed 1, but this run was given 2"),
    ],
)
def test_a_bad_state_is_refused_and_changes_nothing(start, change, message):
    state = start(1).state_dict()
    rng = start(2)
    before = rng.state_dict()
    with pytest.raises(seedd.Error, match=message):
        rng.load_state_dict(change(state))
    assert rng.state_dict() == before


def test_loaders_that_cannot_be_followed_are_refused(rng):
    sampler = rng.sampler(10, 4)
    with pytest.raises(seedd.Error, match=r"batch_sampler=rng\.sampler"):
        rng.batches(DataLoader(range(10)))
    with pytest.raises(seedd.Error, match="in_order=False"):
        rng.batches(DataLoader(range(10), batch_sampler=sampler, in_order=False))
    with pytest.raises(seedd.Error, match="fewer batches"):
        list(rng.batches([0], sampler=sampler))
    with pytest.raises(seedd.Error, match="its own name="):
        rng.sampler(11, 4)
