import copy
import itertools
import math
from pathlib import Path

import pytest
import torch
from small_models import Stack, tiny_gpt2
from torch import nn

import seedd


class Weight(nn.Module):
    def __init__(self, shape, initializer):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(shape))
        self.initializer = initializer

    def reset_parameters(self):
        self.initializer(self.weight)


def assert_same_weights(actual, expected):
    torch.testing.assert_close(actual.state_dict(), expected.state_dict(), rtol=0, atol=0)


def by_thirds(w):
    nn.init.normal_(w[:3])
    nn.init.xavier_uniform_(w[3:])
    w[5, 2:9] = 4.0


def assign_data(w):
    w.data = torch.randn(w.shape) / 3


INITIALIZERS = {
    "kaiming": nn.init.kaiming_uniform_,
    "xavier": nn.init.xavier_normal_,
    "trunc_normal": lambda w: nn.init.trunc_normal_(w, std=0.5, a=-0.2, b=0.7),
    "orthogonal": nn.init.orthogonal_,
    "sparse": lambda w: nn.init.sparse_(w, 0.5),
    "eye": nn.init.eye_,
    "scaled": lambda w: w.data.uniform_(-1, 1).mul_(3).clamp_(max=2),
    "normalised": lambda w: w.normal_().div_(w.norm(dim=0)),
    "copied": lambda w: w.copy_(torch.rand_like(w) + 1),
    "transposed": lambda w: nn.init.kaiming_normal_(w.T),
    "by thirds": by_thirds,
    "assigned": assign_data,
}


def bounds(size, parts):
    chunk = -(-size // parts)
    return [(min(part * chunk, size), min((part + 1) * chunk, size)) for part in range(parts)]


@pytest.mark.parametrize("name", INITIALIZERS)
def test_shards_have_the_bytes_of_the_whole(rng, name):
    whole = rng.init_module(Weight((7, 13), INITIALIZERS[name])).weight
    for rows, columns in [(2, 1), (3, 1), (8, 1), (1, 2), (1, 3), (1, 8), (2, 4)]:
        for (top, bottom), (left, right) in itertools.product(bounds(7, rows), bounds(13, columns)):
            piece = Weight((bottom - top, right - left), INITIALIZERS[name])
            rng.init_module(piece, shards={"weight": seedd.Shard((7, 13), (top, left))})
            assert torch.equal(piece.weight, whole[top:bottom, left:right])


@pytest.mark.parametrize("name", INITIALIZERS)
def test_initialisers_keep_their_distributions(rng, name):
    actual = rng.init_module(Weight((100, 150), INITIALIZERS[name])).weight
    plain = Weight((100, 150), INITIALIZERS[name])
    with torch.no_grad():
        plain.reset_parameters()
    assert abs(actual.mean() - plain.weight.mean()) < 0.06 * plain.weight.std()
    assert abs(actual.std() / plain.weight.std() - 1) < 0.06


def test_a_weight_is_the_stream_of_its_name_whatever_ran_before(rng):
    model = rng.init_module(tiny_gpt2())
    for name, std in [
        ("transformer.wte.weight", 0.02),
        ("transformer.h.1.mlp.c_proj.weight", 0.01),
    ]:
        actual = model.get_parameter(name)
        expected = seedd.Generator(1234, f"torch/init/{name}").normal_(
            torch.empty(actual.shape), 0, std
        )
        assert torch.equal(actual, expected)


def test_only_the_local_part_of_a_huge_tensor_is_computed(rng):
    def peak_kibibytes():
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    def with_padding_row(w):
        nn.init.trunc_normal_(w).mul_(0.5)
        w[2**15 + 1].zero_()

    piece, before = Weight((3, 2**13), with_padding_row), peak_kibibytes()
    rng.init_module(piece, shards={"weight": seedd.Shard((2**16, 2**13), (2**15, 0))})
    assert piece.weight.count_nonzero(dim=1).tolist() == [2**13, 0, 2**13]
    assert peak_kibibytes() - before < 2**18  # the whole is 2**21


def test_pipeline_stages_get_the_whole_models_layers(rng):
    whole = rng.init_module(Stack(layers=4))
    stage = nn.Sequential(*Stack().blocks)
    rng.init_module(stage, names={"0": "blocks.3", "1": "blocks.2"})
    assert_same_weights(stage[0], whole.blocks[3])
    assert_same_weights(stage[1], whole.blocks[2])
    assert not torch.equal(stage[0].out.weight, stage[1].out.weight)


def test_wrappers_do_not_change_names(rng):
    from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper

    model = Stack()
    model.blocks[1] = checkpoint_wrapper(model.blocks[1])
    rng.init_module(torch.compile(model))
    assert_same_weights(model, rng.init_module(Stack()))


MODELS = {
    "GPT-2": tiny_gpt2,
    "Transformer": lambda: nn.Transformer(8, 2, 1, 1, 16, batch_first=True),
    "mixed": lambda: nn.ModuleList(
        [nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.LSTM(3, 4), nn.Embedding(9, 4, padding_idx=2)]
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_meta_and_poisoned_models_get_the_same_weights(rng, name):
    poisoned = MODELS[name]()
    for tensor in poisoned.state_dict().values():
        tensor.fill_(math.nan if tensor.is_floating_point() else 5)
    with torch.device("meta"):
        meta = MODELS[name]()
    assert_same_weights(rng.init_module(meta), rng.init_module(poisoned))
    assert len(list(meta.parameters())) == len(list(poisoned.parameters()))


def test_tied_weights_stay_tied_and_follow_their_first_owner(rng):
    with torch.device("meta"):
        model = nn.Sequential(nn.Embedding(9, 4, padding_idx=0), nn.Linear(4, 9))
    model[1].weight = model[0].weight
    rng.init_module(model)
    assert model[1].weight is model[0].weight
    alone = rng.init_module(nn.Sequential(nn.Embedding(9, 4, padding_idx=0)))
    assert torch.equal(model[1].weight, alone[0].weight)


@pytest.mark.parametrize(
    "initializer", [lambda w: None, lambda w: w[1:].normal_(), lambda w: w.mul_(2)]
)
def test_tensors_left_without_values_are_named(rng, initializer):
    with torch.device("meta"):
        meta = nn.Sequential(nn.Linear(2, 2), Weight((3, 3), initializer))
    poisoned = nn.Sequential(nn.Linear(2, 2), Weight((3, 3), initializer))
    poisoned[1].weight.data.fill_(math.nan)
    drawn = nn.Sequential(nn.Linear(2, 2), Weight((3, 3), initializer))
    drawn[1].weight.data.normal_()
    for model in (meta, poisoned, drawn):
        with pytest.raises(seedd.Error, match=r"all of 1\.weight: pass init="):
            rng.init_module(model)


@pytest.mark.parametrize("shape", [(), (2, 3)])
@pytest.mark.parametrize("kind", [nn.Parameter, nn.Buffer])
def test_what_only_the_constructor_draws_is_refused(start, kind, shape):
    model = nn.Linear(2, 2)
    model.token = kind(torch.randn(shape))
    before = copy.deepcopy(model)
    rng = start()
    with pytest.raises(seedd.Error, match="all of token: pass init="):
        rng.init_module(model)
    assert_same_weights(model, before)
    assert torch.equal(rng.init_module(model, skip="token").token, before.token)


def test_what_the_constructor_computes_is_kept(rng):
    model = nn.Linear(2, 2)
    model.gain = nn.Parameter(torch.full([3], 1e-6))
    model.mask = nn.Buffer(torch.full([3, 3], -math.inf).triu(1))
    model.frequencies = nn.Buffer(torch.arange(3).exp(), persistent=False)
    before = copy.deepcopy(model)
    rng.init_module(model)
    for name in ("gain", "mask", "frequencies"):
        assert torch.equal(getattr(model, name), getattr(before, name))


def with_adapter():
    """As LoRA does it, inside a model whose `_init_weights` would draw every Linear."""
    model = tiny_gpt2(n_layer=1)
    model.transformer.lora_b = nn.Linear(2, 16, bias=False)
    nn.init.zeros_(model.transformer.lora_b.weight)
    return model, "transformer.lora_b.weight"


def with_zero_residual():
    model = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4))
    nn.init.zeros_(model[1].weight)
    return model, "1.weight"


def with_prior():
    model = nn.Linear(3, 3)
    model.bias.data.fill_(-4.5)
    return model, "bias"


@pytest.mark.parametrize("make", [with_adapter, with_zero_residual, with_prior])
def test_a_constant_that_the_constructor_sets_is_not_lost(rng, make):
    model, name = make()
    before = model.get_parameter(name).clone()
    with pytest.raises(seedd.Error, match=f"{name} held one value.*skip="):
        rng.init_module(model)
    assert torch.equal(rng.init_module(model, skip=name).get_parameter(name), before)

    def draw(module):
        if module is model:
            nn.init.normal_(model.get_parameter(name))

    assert rng.init_module(model, draw).get_parameter(name).std() > 0


def test_a_scheme_that_only_the_constructor_has_is_named(rng):
    from torchvision.models.resnet import BasicBlock

    zero_bias = nn.Linear(3, 3)
    nn.init.zeros_(zero_bias.bias)
    for model in (zero_bias, BasicBlock(2, 2)):
        with pytest.warns(UserWarning, match="pass the scheme as init="):
            rng.init_module(model)


@pytest.mark.filterwarnings("error")
def test_memory_that_happens_to_be_constant_is_overwritten(rng):
    with torch.device("meta"):
        empty = Stack()
    for index, parameter in enumerate(empty.to_empty(device="cpu").parameters()):
        parameter.detach().numpy().fill(0)
        parameter.detach().numpy().flat[0] = index % 2
    filled = Stack()
    for parameter in filled.parameters():
        nn.init.constant_(parameter, 7)
    assert_same_weights(rng.init_module(empty), rng.init_module(filled))


def train_in_one_batch(rng, *models):
    with rng.batch(0, range(2)):
        for model in models:
            model(torch.ones(2, 3)).sum().backward()


def test_models_with_equal_names_cannot_train_side_by_side(rng):
    actor, critic = (
        rng.init_module(nn.Sequential(nn.Linear(3, 3), nn.Linear(3, outputs))) for outputs in (4, 1)
    )
    with pytest.raises(seedd.Error, match=r'the name 0\.bias.*names="critic"'):
        train_in_one_batch(rng, actor, critic)
    rng.init_module(critic, names="critic")
    train_in_one_batch(rng, actor, critic)
    assert not torch.equal(actor[0].weight, critic[0].weight)


def test_a_rebuilt_copied_or_frozen_model_is_no_second_one(rng):
    first, rebuilt = (rng.init_module(rng.init_module(nn.Linear(3, 3))) for _ in range(2))
    assert_same_weights(first, rebuilt)
    train_in_one_batch(rng, first, first)
    train_in_one_batch(rng, rebuilt, copy.deepcopy(rebuilt))
    train_in_one_batch(rng, lambda x: first(x) - rebuilt(x).detach())


def test_skipped_tensors_keep_their_values(rng):
    model = Stack()
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    rng.init_module(model, skip=["blocks.0", "*.qkv.bias"])
    kept = {
        name for name, tensor in model.state_dict().items() if torch.equal(tensor, before[name])
    }
    assert kept == {name for name in before if "blocks.0" in name or "qkv.bias" in name}


def test_a_model_can_be_initialised_where_meta_is_the_default_device(rng):
    with torch.device("meta"):
        inside = rng.init_module(Weight((3, 4), assign_data))
    assert_same_weights(inside, rng.init_module(Weight((3, 4), assign_data)))


def test_a_failing_initialiser_leaves_the_model_as_it_was(rng):
    model = nn.Linear(3, 3)
    weight, before = model.weight, model.weight.clone()
    with pytest.raises(ZeroDivisionError):
        rng.init_module(model, lambda _: 1 / 0)
    assert model.weight is weight
    assert torch.equal(weight, before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip": ["wieght"]}, "matches nothing"),
        ({"shards": {"wieght": seedd.Shard((3, 3), (0, 0))}}, "not tensors of this model"),
        ({"shards": {"weight": seedd.Shard((4, 3), (2, 0))}}, "does not fit"),
        ({"names": lambda _: "same"}, "two tensors the name"),
    ],
)
def test_misuse_is_explained(rng, options, message):
    with pytest.raises(seedd.Error, match=message):
        rng.init_module(nn.Linear(3, 3), **options)
