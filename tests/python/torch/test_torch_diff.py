"""What seedctl diff makes of runs of the PyTorch layer."""

import json
import os
import subprocess

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

import seedd.torch

SEEDCTL = f"{os.environ['SEEDD_BUILD']}/client/cli/seedctl"


def train(name, *, micro_batch=6, recompute=False, state=None, until=6, change=None):
    with seedd.torch.init(7, name=name) as rng:
        model = nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.1))
        rng.init_module(model)
        rng.attach(model)
        if state:
            rng.load_state_dict(state)
        for step in range(3 if state else 0, until):
            if change and step == 4:
                change(model)
            for first in range(6 * step, 6 * step + 6, micro_batch):
                with rng.batch(step, range(first, first + micro_batch)):
                    x = torch.ones(micro_batch, 8, requires_grad=True)
                    y = checkpoint(model, x, use_reentrant=False) if recompute else model(x)
                    y.sum().backward()
        return rng.state_dict()


@pytest.fixture
def diff(job_name):
    """Compares a run with the given options to a plain one."""

    def diff(**options):
        train(f"{job_name}-plain")
        train(job_name, **options)
        words = [SEEDCTL, "--json", "diff", f"{job_name}-plain", job_name]
        return json.loads(subprocess.run(words, capture_output=True).stdout)

    return diff


def test_accumulation_and_recomputes_change_nothing(diff):
    assert diff(micro_batch=2, recompute=True)["verdict"] == "agree"


def test_a_resumed_run_has_only_begun_late(diff, job_name):
    found = diff(state=train(job_name, until=3))
    assert found["verdict"] == "incomplete"
    assert {gap["kind"] for gap in found["not_compared"]} == {"late"}


def test_another_batch_size_is_named_with_its_rows(diff):
    [found] = diff(micro_batch=4)["differences"]
    assert [side["rows"]["text"] for side in found["sides"]] == ["6-11", "6-13"]


@pytest.mark.parametrize("change", [lambda model: setattr(model[1], "p", 0.2), nn.Module.eval])
def test_a_changed_layer_is_named_with_its_step(diff, change):
    [found] = diff(change=change)["differences"]
    assert (found["stream"], found["step"]["text"]) == ("torch/forward/1", "4")
