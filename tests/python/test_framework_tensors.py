"""PyTorch and Paddle tensors in the plain package."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

import seedd


def normal(x, **options):
    return seedd.Generator(5).normal_(x, **options)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "complex128"])
def test_a_torch_view_gets_the_values_of_a_numpy_array(dtype):
    x = torch.zeros(9, 6, dtype=getattr(torch, dtype))[2:, 1::2].T
    assert normal(x, rows=torch.tensor([7, 1, 4])) is x
    assert np.array_equal(x.numpy(), normal(np.empty((3, 7), dtype), rows=[7, 1, 4]))


def test_bfloat16():
    assert torch.equal(normal(torch.empty(99).bfloat16()), normal(torch.empty(99)).bfloat16())
    x = torch.full((10_000,), 1 + 2**-9)
    rounded = seedd.Generator(5).stochastic_round(x, out=torch.empty_like(x).bfloat16())
    assert set(rounded.tolist()) == {1, 1 + 2**-7}
    assert (rounded > 1).float().mean() == pytest.approx(0.25, abs=0.02)


def test_an_8_bit_float_can_be_fingerprinted_but_not_filled():
    x = torch.ones(4).to(torch.float8_e4m3fn)
    assert seedd.fingerprint(x) == seedd.fingerprint(x.view(torch.uint8))
    with pytest.raises(seedd.Error, match="float8_e4m3fn"):
        seedd.Generator(5).bernoulli_(x)


def test_a_tensor_that_requires_grad_is_filled_only_under_no_grad():
    weight = torch.nn.Parameter(torch.zeros(4))
    for x in (weight, weight * 2):
        with pytest.raises(seedd.Error, match="no_grad"):
            normal(x)
        with pytest.raises(seedd.Error, match="no_grad"):
            seedd.Generator(5).dropout(x, 0.5, out=torch.empty(4))
    with torch.no_grad():
        assert torch.equal(normal(weight), normal(torch.empty(4)))
    with torch.inference_mode():
        assert torch.equal(normal(torch.empty(4)), weight)


@pytest.mark.parametrize("fill", [normal, lambda x: normal(x[1:]), lambda x: normal(x.detach())])
def test_backward_fails_after_a_saved_tensor_is_refilled(fill):
    x = torch.ones(4)
    loss = (torch.ones(4, requires_grad=True) * x).sum()
    fill(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_backward_fails_after_a_broadcast(job_name):
    weight = torch.nn.Parameter(torch.ones(4))
    loss = (weight * weight).sum()
    with seedd.join(job_name) as job:
        job.verify({"weight": weight})
        loss.backward(retain_graph=True)
        job.broadcast({"weight": weight})
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def fake():
    with FakeTensorMode():
        return torch.empty(8)[4:]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch.zeros(4, dtype=torch.complex64).conj(), "resolve_conj"),
        (lambda: torch.zeros(4, dtype=torch.complex64).conj().imag, "resolve_neg"),
        (lambda: torch.empty(4, device="meta"), "meta.*pass a dense array"),
        (lambda: torch.eye(3).to_sparse(), "pass a dense array"),
        (fake, "FakeTensor wraps other tensors or has no memory"),
    ],
)
def test_a_tensor_whose_memory_is_not_its_values_is_refused(make, message):
    for use in (normal, seedd.fingerprint):
        with pytest.raises(seedd.Error, match=message):
            use(make())


@pytest.mark.parametrize("start", [0, 4])
def test_a_tensor_whose_storage_was_freed_is_refused(start):
    """FSDP frees the storage of parameters that it has resharded."""
    x = torch.zeros(8)[start:]
    x.untyped_storage().resize_(0)
    with pytest.raises(seedd.Error):
        normal(x)


def test_an_expanded_tensor_is_refused():
    with pytest.raises(seedd.Error, match="overlap"):
        normal(torch.zeros(1).expand(4))


def test_a_lazy_clone_is_filled_without_its_source():
    source = torch.zeros(4)
    assert normal(source._lazy_clone()).all()
    assert not source.any()


def test_state_moves_both_ways_with_a_torch_generator():
    theirs, reference = torch.Generator().manual_seed(42), torch.Generator().manual_seed(42)
    expected = [torch.randperm(10, generator=reference).tolist() for _ in range(3)]
    assert seedd.Generator(42, engine="torch-cpu").randperm(10).tolist() == expected[0]
    torch.randperm(10, generator=theirs)
    ours = seedd.Generator.from_torch(theirs)
    assert ours.randperm(10).tolist() == expected[1]
    assert ours.to_torch(theirs) is theirs
    for generator in (theirs, ours.to_torch()):
        assert torch.randperm(10, generator=generator).tolist() == expected[2]
    with pytest.raises(seedd.Error, match="torch-cpu"):
        seedd.Generator(42).to_torch()


PADDLE = """
import numpy as np, paddle, pytest, seedd

def normal(x):
    return seedd.Generator(5).normal_(x)

x = paddle.zeros([6, 4])
normal(x[1:4].T)
assert np.array_equal(x.numpy()[1:4].T, normal(np.empty((4, 3), np.float32)))
assert not x.numpy()[4:].any()

weight = paddle.ones([6, 4])
weight.stop_gradient = False
with pytest.raises(seedd.Error, match="no_grad"):
    normal(weight)
loss = (weight * x).sum()
normal(x)
with pytest.raises(RuntimeError, match="inplace"):
    loss.backward()
with paddle.no_grad():
    assert np.array_equal(normal(weight).numpy(), x.numpy())
"""


def test_a_paddle_tensor():
    # Paddle sets signal handlers and OpenMP variables, which must not reach other tests.
    subprocess.run([sys.executable, "-c", PADDLE], check=True, timeout=120)
