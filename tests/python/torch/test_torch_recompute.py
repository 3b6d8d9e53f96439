"""Checkpointed, compiled and captured runs must equal plain eager ones."""

from functools import partial

import pytest
import torch
from small_models import Call, Stack, inputs, take_gradients, tiny_gpt2
from torch import nn
from torch._dynamo.testing import CompileCounterWithBackend
from torch.nn import functional
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts

import seedd

X = inputs(3, 5, 8).requires_grad_()


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def three_forwards_then_backward(rng, model, x=X):
    """Two passes in one batch and one in another, with the backward passes in the wrong order."""
    with rng.batch(0, [4, 9, 1]):
        outputs = [model(x), model(x)]
    with rng.batch(1, range(3)):
        outputs.append(model(x))
        outputs[0].square().sum().backward()
        outputs.append(model(x))
    sum(y.square().sum() for y in outputs[1:]).backward()
    return outputs, take_gradients(model)


def prepared(rng, model):
    return rng.attach(rng.init_module(model))


def nested(block, x, **options):
    return checkpoint(partial(checkpoint, block, **options), x, **options)


def selective(block, x, use_reentrant):
    contexts = partial(create_selective_checkpoint_contexts, [torch.ops.aten.addmm.default])
    return checkpoint(block, x, use_reentrant=False, context_fn=contexts)


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("run", [checkpoint, nested, selective])
def test_checkpointed_modules_get_the_same_gradients(rng, run, reentrant):
    expected = three_forwards_then_backward(rng, prepared(rng, Stack()))
    model = prepared(rng, Stack(partial(run, use_reentrant=reentrant)))
    torch.testing.assert_close(three_forwards_then_backward(rng, model), expected)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpointed_function_with_forks_gets_the_same_gradients(rng, reentrant):
    def region(block, x):
        with rng.fork("noise"):
            x = x * torch.rand_like(x)
        return functional.dropout(block(functional.dropout(x))).sin()

    expected = three_forwards_then_backward(rng, prepared(rng, Stack(region)))
    model = prepared(rng, Stack(partial(checkpoint, region, use_reentrant=reentrant)))
    torch.testing.assert_close(three_forwards_then_backward(rng, model), expected)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_may_mix_attached_and_plain_modules(rng, reentrant):
    model = nn.Sequential(nn.Dropout(), prepared(rng, Stack()), nn.Dropout(), nn.Tanh())
    expected = three_forwards_then_backward(rng, model)
    wrapper = Call(partial(checkpoint, model, use_reentrant=reentrant))
    wrapper.model = model
    torch.testing.assert_close(three_forwards_then_backward(rng, wrapper), expected)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_that_drops_the_state_is_refused(rng, reentrant):
    run = partial(checkpoint, use_reentrant=reentrant, preserve_rng_state=False)
    with rng.batch(0, range(3)), pytest.raises(seedd.Error, match="preserve_rng_state=True"):
        prepared(rng, Stack(run))(X).sum().backward()


def plain_checkpoint(block, x):
    return checkpoint(block, x, use_reentrant=False)


def with_graph_break(block, x):
    torch._dynamo.graph_break()
    return block(x)


@pytest.mark.parametrize(
    ("backend", "run"),
    [("inductor", plain_checkpoint), ("aot_eager", None)],
    ids=["inductor, checkpointed", "aot_eager"],
)
# Probing for vector instructions, and their headers, would take most of the test's time.
@torch._inductor.config.patch({"cpp.vec_isa_ok": False})
def test_ten_compiled_steps_equal_eager_with_one_compilation(rng, backend, run):
    model = prepared(rng, Stack(run, layers=2))
    counter = CompileCounterWithBackend(backend)
    compiled = torch.compile(model, backend=counter, fullgraph=True)
    for step in range(10):
        results = []
        for forward in (model, compiled):
            with rng.batch(step, [step, 40, 3 * step + 11]):
                outputs = [forward(X), forward(X)]
            sum(y.square().sum() for y in outputs).backward()
            results.append((outputs, take_gradients(model)))
        torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
    assert counter.frame_count == 1


def test_compiled_blocks_share_one_compilation_under_an_eager_checkpoint(rng):
    expected = three_forwards_then_backward(rng, prepared(rng, Stack(layers=3)))
    model = Stack(plain_checkpoint, layers=3)
    counter = CompileCounterWithBackend("aot_eager")
    for index, block in enumerate(model.blocks):
        model.blocks[index] = torch.compile(block, backend=counter, fullgraph=True)
    torch.testing.assert_close(three_forwards_then_backward(rng, prepared(rng, model)), expected)
    assert counter.frame_count == 1


def test_graph_breaks_change_nothing(rng):
    model = prepared(rng, Stack(with_graph_break))
    expected = three_forwards_then_backward(rng, model)
    compiled = torch.compile(model, backend="aot_eager")
    torch.testing.assert_close(three_forwards_then_backward(rng, compiled), expected)


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (lambda: nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), X),
        (lambda: tiny_gpt2(n_layer=1), torch.arange(15).view(3, 5)),
    ],
    ids=["TransformerEncoderLayer", "GPT-2"],
)
def test_library_models_compile_whole(rng, make, x):
    model, outputs = prepared(rng, make()), []
    for forward in (model, torch.compile(model, backend="aot_eager", fullgraph=True)):
        with rng.batch(0, range(3)):
            outputs.append(forward(x)[0])
    torch.testing.assert_close(*outputs)


def test_compiled_models_are_checked_like_eager_ones(rng):
    model = rng.attach(Call(lambda x: functional.dropout(x) + torch.randperm(3)))
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    with rng.batch(0, range(2)), pytest.raises(seedd.Error, match="forbids randperm"):
        compiled(torch.ones(2, 3))
    with rng.batch(0, range(5)), pytest.raises(seedd.Error, match=r"5 rows|forbids randperm"):
        compiled(torch.ones(2, 3))
    with pytest.raises(seedd.Error, match="outside a batch"):
        compiled(torch.ones(2, 3))


def test_the_memory_that_captured_draws_read_follows_the_batch(rng):
    graphs, host = rng._context.graphs, torch.device("cpu")
    with rng.batch(0, range(2)) as batch:
        with pytest.raises(seedd.Error, match="before capturing"):
            graphs.address_and_rows("drop", batch, host)
        graphs.warm_up("drop", batch, host)
        _, rows = graphs.address_and_rows("drop", batch, host)
    generator = seedd.Generator(1234, "drop")
    generator.seek(5)
    with rng.batch(5, [40, 7]):
        address, _ = graphs.address_and_rows("drop", batch, host)
    assert (address.tolist(), rows.tolist()) == (generator.get_address().tolist(), [40, 7])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_each_replay_of_a_cuda_graph_equals_eager(rng):
    model = prepared(rng, Stack().cuda())
    x, graph = X.detach().cuda(), torch.cuda.CUDAGraph()
    with rng.batch(0, range(3)), torch.no_grad():
        model(x)
    with rng.batch(0, range(3)), torch.no_grad(), torch.cuda.graph(graph):
        captured = model(x)
    for step in range(1, 4):
        with rng.batch(step, [step, 40, 7]), torch.no_grad():
            graph.replay()
            torch.testing.assert_close(captured, model(x))
