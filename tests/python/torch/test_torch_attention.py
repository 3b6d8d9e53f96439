import pytest
import torch
from small_models import Call, inputs
from torch import nn
from torch.nn.functional import scaled_dot_product_attention as sdpa

from seedd.torch import Layout

P = 0.25


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("seedd.torch._scores._BLOCK_ELEMENTS", {"cpu": 1})
    monkeypatch.setattr("seedd.torch._scores._MIN_BLOCK_QUERIES", 3)


def kept_scores(rng, shape, layout=None, rows=None, lengths=None):
    """The scaled mask: with equal scores and the identity as values, the output shows it."""
    *leading, queries, keys = shape
    q, k = torch.zeros(*leading, queries, 1), torch.zeros(*leading, keys, 1)
    model = Call(lambda: sdpa(q, k, torch.eye(keys), dropout_p=P))
    rng.attach(model, layouts={"": layout} if layout else None)
    with rng.batch(0, rows or range(shape[0]), lengths=lengths):
        return (model() != 0) / (1 - P)


BOOLEAN = inputs(2, 1, 7, 10) > -0.3
BOOLEAN[1, :, 4] = False
CASES = {
    "plain": (4, {}),
    "causal": (4, {"is_causal": True}),
    "scaled": (4, {"scale": 0.7}),
    "boolean mask with an empty row": (4, {"attn_mask": BOOLEAN}),
    "learnt bias": (4, {"attn_mask": inputs(4, 7, 10, dtype=torch.float64).requires_grad_()}),
    "bias by key": (4, {"attn_mask": inputs(2, 1, 1, 10, dtype=torch.float64).requires_grad_()}),
    "grouped queries": (2, {"enable_gqa": True}),
    "broadcast keys": (1, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_blocks_equal_pytorchs_attention_under_the_same_mask(rng, case):
    key_heads, options = CASES[case]
    shapes = [(2, 4, 7, 5), (2, key_heads, 10, 5), (2, key_heads, 10, 6)]
    q, k, v = (inputs(*shape, dtype=torch.float64).requires_grad_() for shape in shapes)
    identity = torch.eye(10, dtype=torch.float64).expand(2, key_heads, 10, 10)
    kept = kept_scores(rng, (2, 4, 7, 10)).ne(0).double() / (1 - P)
    expected = sdpa(q, k, identity, **options) * kept @ v.repeat_interleave(4 // key_heads, 1)

    model = rng.attach(Call(lambda: sdpa(q, k, v, dropout_p=P, **options)))
    with rng.batch(0, range(2)):
        actual = model()
    torch.testing.assert_close(actual, expected)
    leaves = [x for x in (q, k, v, options.get("attn_mask")) if getattr(x, "requires_grad", False)]
    torch.testing.assert_close(
        *(torch.autograd.grad(y.sin().sum(), leaves) for y in (actual, expected))
    )


def test_the_mask_is_that_of_dropout_on_the_scores(rng):
    with rng.batch(0, range(3)):
        expected = rng.attach(nn.Dropout(P))(torch.ones(3, 2, 8, 8))
    assert torch.equal(kept_scores(rng, (3, 2, 8, 8)) != 0, expected != 0)


def test_padding_and_packing_do_not_change_a_samples_mask(rng):
    lengths = [5, 8, 2]
    expected = kept_scores(rng, (3, 2, 8, 8))
    left = kept_scores(rng, (3, 2, 8, 8), Layout(left_padded=[1]), lengths=lengths)
    packed = kept_scores(rng, (1, 2, 15, 15), Layout(packed=True), range(3), lengths)
    for row, n in enumerate(lengths):
        own = slice(sum(lengths[:row]), sum(lengths[: row + 1]))
        assert torch.equal(kept_scores(rng, (1, 2, n, n), rows=[row])[0], expected[row, :, :n, :n])
        assert torch.equal(left[row, :, -n:, -n:], expected[row, :, :n, :n])
        assert torch.equal(packed[0, :, own, own], expected[row, :, :n, :n])


def test_saved_memory_is_linear_in_the_length(rng):
    model = rng.attach(Call(lambda x: sdpa(x, x, x, dropout_p=P)))
    x, saved = inputs(1, 2, 100, 4).requires_grad_(), []
    with rng.batch(0, [0]), torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        model(x)
    assert sum(tensor.numel() for tensor in saved) == 3 * x.numel()


def test_autocast_gives_half_precision_with_the_same_mask(rng):
    model = rng.attach(Call(lambda x: sdpa(x, x, x, dropout_p=P)))
    x, results = inputs(2, 2, 7, 4).requires_grad_(), []
    for half in (False, True):
        with rng.batch(0, range(2)), torch.autocast("cpu", torch.bfloat16, enabled=half):
            y = model(x)
        assert y.dtype == (torch.bfloat16 if half else torch.float32)
        results.append((y.float(), *torch.autograd.grad(y.sum(), x)))
    torch.testing.assert_close(*results, atol=0.1, rtol=0.03)


def test_multihead_attention_is_keyed_with_and_without_weights(rng):
    attention = rng.attach(nn.MultiheadAttention(8, 2, dropout=P, batch_first=True))
    x = inputs(4, 6, 8)
    with rng.batch(0, range(4)):
        expected, _ = attention(x, x, x, need_weights=False)
    part = x[1:3]
    with rng.batch(0, [1, 2]):
        actual, weights = attention(part, part, part, average_attn_weights=False)
    torch.testing.assert_close(actual, expected[1:3])
    assert (weights == 0).any()


def test_the_fused_kernel_is_a_choice_that_repeats_and_is_reported(rng):
    model = rng.attach(Call(lambda x: sdpa(x, x, x, dropout_p=P)), attention="fused")
    outputs = []
    for step in (0, 0, 1):
        with rng.batch(step, range(2)):
            outputs.append(model(inputs(2, 2, 7, 4)))
    assert torch.equal(outputs[0], outputs[1])
    assert not torch.equal(outputs[0], outputs[2])
    assert [finding.op for finding in rng.report()] == ["scaled_dot_product_attention"]
