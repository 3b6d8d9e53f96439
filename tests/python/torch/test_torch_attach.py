import copy
import inspect
import io
import itertools

import pytest
import torch
from small_models import Call, Stack, inputs, tiny_gpt2
from torch import nn
from torch.nn import functional

import seedd
from seedd.torch import Layout

LENGTHS = [5, 9, 2, 7, 9, 1, 4, 8, 3, 6, 9, 5]


def run(rng, model, x, rows=None, step=3, lengths=None):
    with rng.batch(step, range(len(x)) if rows is None else rows, lengths=lengths):
        return model(x)


@pytest.mark.parametrize("size", [12, 6, 4, 5, 1])
def test_a_sample_keeps_its_mask_in_any_micro_batch_and_padding(rng, size):
    model = rng.attach(nn.Dropout(0.5))
    whole = run(rng, model, torch.ones(12, 9, 64))
    for first in range(0, 12, size):
        rows = range(12)[first : first + size]
        longest = max(LENGTHS[row] for row in rows)
        part = run(rng, model, torch.ones(len(rows), longest, 64), rows)
        assert torch.equal(part, whole[rows.start : rows.stop, :longest])
    assert len({tuple(sample[0].tolist()) for sample in whole}) == 12


def test_a_mask_is_the_named_stream_at_step_and_call(rng):
    model = rng.attach(nn.ModuleDict({"drop": nn.Dropout(0.3)}), names="net")
    x, rows = inputs(3, 50), [9, 2, 2**63]
    with rng.batch(7, rows):
        passes = [model["drop"](x), model["drop"].forward(x)]
    generator = seedd.Generator(1234, "torch/forward/net.drop")
    for call, actual in enumerate(passes):
        offset = 7 * seedd.OFFSETS_PER_STEP + call
        expected = generator.dropout(x, 0.3, torch.empty_like(x), rows=rows, offset=offset)
        assert torch.equal(actual, expected)
    assert not torch.equal(*passes)


def test_two_models_with_one_name_get_different_masks_in_a_batch(rng):
    actor, critic = rng.attach(nn.Dropout()), rng.attach(nn.Dropout())
    with rng.batch(0, range(2)):
        assert not torch.equal(actor(torch.ones(2, 50)), critic(torch.ones(2, 50)))


KEYED = {
    "dropout in place": lambda x: functional.dropout(x.clone(), 0.4, inplace=True),
    "torch.dropout": lambda x: torch.dropout(x, 0.4, True),
    "dropout1d": lambda x: functional.dropout1d(x, 0.4),
    "dropout2d": lambda x: functional.dropout2d(x[..., None], 0.4),
    "dropout3d": lambda x: functional.dropout3d(x[..., None, None], 0.4),
    "alpha_dropout": lambda x: functional.alpha_dropout(x, 0.4, True),
    "feature_alpha_dropout": lambda x: functional.feature_alpha_dropout(x, 0.4, True),
    "rand_like": torch.rand_like,
    "randn_like": lambda x: torch.randn_like(x, dtype=torch.float64),
    "rand": lambda x: torch.rand(x.shape, dtype=x.dtype, device=x.device),
    "randn": lambda x: torch.randn(len(x), 300),
    "uniform_": lambda x: torch.empty_like(x).uniform_(-2, to=5),
    "normal_": lambda x: torch.empty_like(x).normal_(std=3),
    "exponential_": lambda x: torch.empty_like(x).exponential_(2),
    "bernoulli_": lambda x: torch.empty_like(x).bernoulli_(0.2),
    "bernoulli": lambda x: torch.bernoulli(x / 4),
    "randint": lambda x: torch.randint(9, x.shape),
    "randint by names": lambda x: torch.randint(-4, high=9, size=x.shape, dtype=torch.int8),
    "randint_like": lambda x: torch.randint_like(x, 3, 8),
    "randint_like from 0": lambda x: torch.randint_like(x, 2, dtype=torch.bool),
    "normal": lambda x: torch.normal(x, 3 * x[..., :1]),
    "normal by size": lambda x: torch.normal(2.0, std=0.5, size=x.shape),
    "sample": lambda x: torch.distributions.Normal(x, 2.0).sample(),
    "rsample": lambda x: torch.distributions.Normal(x, 2.0).rsample(),
}


@pytest.mark.parametrize("op", KEYED)
def test_each_op_follows_the_sample_and_has_pytorchs_distribution(rng, op):
    model = rng.attach(Call(KEYED[op]))
    x = torch.ones(40, 300, 3)
    whole = run(rng, model, x)
    assert torch.equal(run(rng, model, x[:2], [31, 4]), whole[[31, 4]])
    assert not torch.equal(run(rng, model, x, step=4), whole)
    plain = KEYED[op](x)
    assert (whole.dtype, whole.shape) == (plain.dtype, plain.shape)
    whole, plain = whole.double(), plain.double()
    assert abs(whole.mean() - plain.mean()) < 0.07 * plain.std()
    assert abs(whole.std() / plain.std() - 1) < 0.05


def test_normal_has_pytorchs_dtype_and_zero_gradients(rng):
    mean = torch.ones(2, 3, dtype=torch.float16, requires_grad=True)
    std = torch.ones(3, requires_grad=True)
    out = run(rng, rng.attach(Call(lambda x: torch.normal(x, std))), mean)
    out.sum().backward()
    assert out.dtype == torch.normal(mean, std).dtype
    assert mean.grad.count_nonzero() == std.grad.count_nonzero() == 0


def test_each_op_is_keyed_when_compiled_too(rng):
    model = rng.attach(Call(lambda x: {op: function(x) for op, function in KEYED.items()}))
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    x = torch.ones(4, 30, 3)
    torch.testing.assert_close(run(rng, compiled, x), run(rng, model, x))


def test_dropout_stores_no_mask_and_differentiates_twice(rng):
    model = rng.attach(nn.Dropout(0.5))
    x = inputs(4, 10, dtype=torch.float64).requires_grad_()
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        y = run(rng, model, x)
    y.sum().backward()
    assert not saved
    assert torch.equal(x.grad, (y != 0) * 2.0)
    assert torch.autograd.gradgradcheck(lambda x: run(rng, model, x) ** 2, x)


def test_exact_attention_refuses_a_second_derivative(rng):
    model = rng.attach(Call(lambda x: functional.scaled_dot_product_attention(x, x, x, None, 0.5)))
    x = inputs(2, 3, 4).requires_grad_()
    with pytest.raises(seedd.Error, match="no second derivative"):
        torch.autograd.grad(run(rng, model, x).sum(), x, create_graph=True)


def test_autocast_keeps_the_masks(rng):
    model = rng.attach(nn.Sequential(nn.Linear(8, 64), nn.Dropout(0.5)))
    with torch.autocast("cpu", torch.bfloat16):
        half = run(rng, model, inputs(4, 8))
    assert half.dtype == torch.bfloat16
    assert torch.equal(half != 0, run(rng, model, inputs(4, 8)) != 0)


def pad_left(x, lengths):
    return torch.stack([row.roll(len(row) - n, 0) for row, n in zip(x, lengths, strict=True)])


def pack(x, lengths):
    return torch.cat([row[:n] for row, n in zip(x, lengths, strict=True)])


ARRANGEMENTS = {
    "time-first": (Layout(batch_axis=1), lambda x: x.transpose(0, 1).contiguous()),
    "batch last": (Layout(batch_axis=-1), lambda x: x.movedim(0, -1)),
    "flattened": (Layout(flattened=True), lambda x: x.flatten(0, 1)),
    "time-major": (Layout(flattened=True, batch_axis=1), lambda x: x.transpose(0, 1).flatten(0, 1)),
    "packed": (Layout(packed=True), lambda x: pack(x, LENGTHS)),
    "packed in one row": (Layout(packed=True, batch_axis=1), lambda x: pack(x, LENGTHS)[None]),
    "left-padded": (Layout(left_padded=[1]), lambda x: pad_left(x, LENGTHS)),
    "left-padded, time-first": (
        Layout(batch_axis=1, left_padded=[0]),
        lambda x: pad_left(x, LENGTHS).transpose(0, 1),
    ),
    "left-padded, flattened": (
        Layout(flattened=True, left_padded=[0]),
        lambda x: pad_left(x, LENGTHS).flatten(0, 1),
    ),
}


@pytest.mark.parametrize("op", [functional.dropout, lambda x: x * torch.rand_like(x)])
@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_a_declared_layout_gives_the_batch_first_values(rng, name, op):
    layout, arrange = ARRANGEMENTS[name]
    x = inputs(12, 9, 16) * (torch.arange(9) < torch.tensor(LENGTHS)[:, None])[..., None]
    expected = run(rng, rng.attach(Call(op)), x)
    model = rng.attach(Call(op), layouts={"": layout})
    assert torch.equal(run(rng, model, arrange(x), range(12), lengths=LENGTHS), arrange(expected))


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_a_left_padded_gpt2_needs_one_declaration(rng, attention):
    model = rng.attach(tiny_gpt2(n_head=8, attn_implementation=attention))
    tokens = torch.arange(16).view(2, 8)
    mask = (torch.arange(8) >= torch.tensor([[0], [3]])).long()
    padding = {"attention_mask": mask, "position_ids": (mask.cumsum(1) - 1).clamp(min=0)}
    with rng.batch(3, range(2)), pytest.raises(seedd.Error, match="padding on the left"):
        model(tokens, **padding)
    alone = run(rng, model, tokens[1:, 3:], [1]).logits
    rng.attach(model, layouts={"": Layout(left_padded=[1])})
    with rng.batch(3, range(2), lengths=mask.sum(1)):
        torch.testing.assert_close(model(tokens, **padding).logits[1:, 3:], alone)


def test_a_transformers_model_is_known_to_be_batch_first(rng):
    model, tokens = rng.attach(tiny_gpt2()), torch.arange(16).view(4, 4)
    whole = run(rng, model, tokens).logits
    torch.testing.assert_close(run(rng, model, tokens[2:], [2, 3]).logits, whole[2:])


def test_a_shared_draw_is_the_same_in_every_micro_batch(rng):
    from torchvision.ops import StochasticDepth

    table = rng.attach(
        Call(lambda _: functional.dropout(torch.ones(50))), layouts={"": Layout(shared=True)}
    )
    layer_drop = rng.attach(Call(lambda _: torch.rand([])))
    depth = rng.attach(StochasticDepth(0.5, "batch"))
    for model, step in itertools.product([table, layer_drop, depth], range(8)):
        one = run(rng, model, torch.ones(1, 1), [5], step).flatten()
        assert torch.equal(run(rng, model, torch.ones(3, 1), step=step).flatten()[: len(one)], one)


def test_a_time_first_transformer_needs_no_declaration(rng):
    outputs = []
    for batch_first in (True, False):
        layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.3, batch_first=batch_first)
        rng.attach(rng.init_module(layer))
        x = inputs(5, 5, 8)
        y = run(rng, layer, x if batch_first else x.transpose(0, 1))
        outputs.append(y if batch_first else y.transpose(0, 1))
    torch.testing.assert_close(*outputs)


def test_a_layout_is_never_guessed_silently(start):
    rng = start()
    model = rng.attach(nn.Sequential(nn.Dropout()))
    with pytest.raises(seedd.Error, match=r"shape \[9, 4, 8\] in 0: .*4 rows.*layouts="):
        run(rng, model, torch.ones(9, 4, 8), range(4))
    with pytest.raises(seedd.Error, match="first two axes could both be the batch"):
        run(rng, model, torch.ones(4, 4, 8))
    shown = run(rng, model, torch.ones(4, 9, 8))
    assert torch.equal(run(rng, model, torch.ones(4, 4, 8)), shown[:, :4])


@pytest.mark.parametrize(
    "op", [lambda x: torch.rand(3, len(x)), lambda x: x.new_empty(3 * len(x), 1).bernoulli_()]
)
def test_noise_that_does_not_follow_the_samples_is_refused(start, op):
    rng = start()
    with pytest.raises(seedd.Error, match="does not count the batch's 2 rows"):
        run(rng, rng.attach(Call(op)), torch.ones(2))


def test_a_shared_layout_does_not_reach_the_dropout_inside(rng):
    model = rng.attach(nn.Sequential(nn.Dropout()), layouts={"": Layout(shared=True)})
    whole = run(rng, model, torch.ones(4, 50))
    assert torch.equal(run(rng, model, torch.ones(2, 50), [2, 3]), whole[2:])


def test_an_unkeyed_layout_is_left_to_pytorch_and_reported(rng):
    model = rng.attach(nn.Sequential(nn.Dropout()), layouts={"": Layout(unkeyed=True)})
    with rng.batch(3, range(2)):
        expected = functional.dropout(torch.ones(7, 50))
    assert torch.equal(run(rng, model, torch.ones(7, 50), range(2)), expected)
    assert [finding[:2] for finding in rng.report()] == [("0", "dropout")]


class Masked(nn.Dropout):
    def forward(self, x, attention_mask=None, key_padding_mask=None, position_ids=None):
        return super().forward(x)


PADDING_SHOWN = {
    "attention_mask": lambda real: real.long(),
    "key_padding_mask": lambda real: torch.where(real, 0, -torch.inf),
    "position_ids": lambda real: (real.cumsum(1) - 1).masked_fill(~real, 1),
}


@pytest.mark.parametrize(
    ("argument", "compiled"), [*((name, False) for name in PADDING_SHOWN), ("attention_mask", True)]
)
def test_left_padding_is_noticed_in_the_arguments(rng, argument, compiled):
    model = rng.attach(Masked())
    if compiled:
        model = torch.compile(model, backend="aot_eager", fullgraph=True)
    right = torch.arange(9) < torch.tensor(LENGTHS)[:, None]
    show = PADDING_SHOWN[argument]
    with rng.batch(0, range(12)):
        model(torch.ones(12, 9, 4), **{argument: show(right)})
        with pytest.raises(seedd.Error, match=f"{argument} shows padding on the left"):
            model(torch.ones(12, 9, 4), **{argument: show(right.flip(1))})


@pytest.mark.parametrize(
    ("layout", "shape", "lengths", "message"),
    [
        (Layout(packed=True), (6, 2), None, "no lengths="),
        (Layout(packed=True), (6, 2), [1, 2], "lengths' sum, 3"),
        (Layout(left_padded=[1]), (2, 3), [4, 1], "shorter than a length of 4"),
        (Layout(flattened=True), (5, 2), None, "whole multiple"),
        (Layout(batch_axis=2), (2, 2), None, "no axis 2"),
    ],
)
def test_a_tensor_that_does_not_fit_its_layout_is_refused(rng, layout, shape, lengths, message):
    model = rng.attach(nn.Dropout(), layouts={"": layout})
    with pytest.raises(seedd.Error, match=message):
        run(rng, model, torch.ones(shape), range(2), lengths=lengths)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rng: rng.batch(0, [4, 1, 4]), "row 4 is in the batch more than once"),
        (lambda rng: rng.batch(0, [-1]), "rows must be from 0"),
        (lambda rng: rng.batch(0, torch.ones(2)), "one integer for each sample"),
        (lambda rng: rng.batch(-1, [0]), "step is -1"),
        (lambda rng: rng.batch(0, [0], lengths=[1, 2]), "2 lengths for 1 rows"),
        (lambda rng: rng.current, "no batch is open"),
        (lambda rng: rng.attach(nn.Dropout())(torch.ones(2)), r"outside a batch.*rng\.batch"),
        (lambda rng: rng.attach(Stack(), layouts={"blokcs": Layout()}), "matches nothing"),
        (lambda rng: rng.attach(Stack(), names={"blokcs": "a"}), "not a module or tensor"),
        (lambda rng: rng.attach(Stack(), layouts={"": Layout(heads="tp")}), "mesh's axes"),
        (lambda rng: rng.attach(Stack(), attention="fast"), '"exact" or "fused"'),
        (lambda _: seedd.torch.init(1, mesh={"dp": 1, "tp": 1}, name="two-axes"), "data_axes="),
    ],
)
def test_misuse_is_explained(rng, call, message):
    with pytest.raises((seedd.Error, TypeError), match=message):
        call(rng)


def test_evaluation_needs_no_batch(rng):
    model = rng.attach(nn.Sequential(nn.Dropout(), Call(torch.randn_like))).eval()
    assert model(torch.ones(3)).std() > 0


UNCONTROLLED = {
    "multinomial": lambda x: torch.multinomial(x, 1),
    "randint": lambda x: torch.randint(2**63 - 1, x.shape),
    "rrelu": lambda x: functional.rrelu(-x, training=True),
    "rand_like": lambda x: torch.rand_like(x, generator=torch.Generator()),
    "uniform_": lambda x: torch.rand(1),
    "an op that seedd does not know": lambda x: torch.ops.aten.rand([3]),
}


@pytest.mark.parametrize("op", UNCONTROLLED)
def test_uncontrolled_ops_are_reported_or_refused(start, op):
    rng = start()
    model = nn.ModuleDict({"noisy": Call(UNCONTROLLED[op])})
    with pytest.warns(UserWarning, match=f"{op} in noisy"):
        run(rng, rng.attach(model)["noisy"], torch.ones(2, 3))
    assert [finding[:2] for finding in rng.report()] == [("noisy", op)]
    rng = start(strict=True)
    with pytest.raises(seedd.Error, match=f"forbids {op} in noisy"):
        run(rng, rng.attach(model)["noisy"], torch.ones(2, 3))


def test_fork_is_a_named_stream_that_leaves_the_default_one_alone(rng):
    def draw(name):
        with rng.fork(name):
            return torch.rand(4).tolist()

    model = rng.attach(Call(lambda _: draw("a")))
    with rng.batch(1, [0]):
        expected_default, a, b = torch.rand(4), [model(None), model(None)], draw("b")
    with rng.batch(1, [0]):
        assert [draw("b"), draw("a"), draw("a")] == [b, *a]
        assert torch.equal(torch.rand(4), expected_default)
    with rng.batch(1, [1]):
        assert len({tuple(values) for values in [*a, b, draw("a")]}) == 4


def test_a_forward_that_another_library_replaced_still_runs(rng):
    model = nn.Dropout()
    model.forward = lambda x: functional.dropout(x) + 1
    expected = run(rng, rng.attach(nn.Dropout()), torch.ones(2, 30)) + 1
    assert torch.equal(run(rng, rng.attach(rng.attach(model)), torch.ones(2, 30)), expected)


def test_an_attached_model_can_be_copied_pickled_and_inspected(rng):
    model = rng.attach(rng.attach(Stack()))
    x = inputs(3, 5, 8)
    clone = copy.deepcopy(model)
    expected = run(rng, model, x)
    nn.init.zeros_(model.blocks[0].out.weight)
    assert torch.equal(run(rng, clone, x), expected)
    assert list(inspect.signature(model.forward).parameters) == ["x"]

    torch.save(model, file := io.BytesIO())
    assert b"seedd" not in file.getvalue()
    assert torch.load(io.BytesIO(file.getvalue()), weights_only=False)(x).shape == x.shape
