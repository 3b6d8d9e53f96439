"""What version 1 sent and saved goes on working. A sample is never made anew: add the next one."""

import json
import re
import socket
import struct
from pathlib import Path

import pytest
import torch
from torch.utils.data import DataLoader

import seedd.torch

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.mark.parametrize("client", ["rank", "worker"])
def test_the_daemon_answers_a_first_version_client(daemon, client):
    """Frames are in hex. Dots in a reply stand for the run's random key."""
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
        link.settimeout(300)
        link.connect(daemon)
        for exchange in json.loads((SAMPLES / "wire-1.json").read_text())[client]:
            link.sendall(bytes.fromhex(exchange["request"]))
            header = replies.read(16)
            _, _, message_bytes, blob_bytes = struct.unpack("=4I", header)
            reply = header + replies.read(message_bytes + blob_bytes)
            assert re.fullmatch(exchange["reply"], reply.hex()), exchange["what"]


def test_a_first_version_torch_state_resumes_with_the_same_samples_and_mask(job_name):
    sample = json.loads((SAMPLES / "torch-state-1.json").read_text())
    with seedd.torch.init(name=job_name) as rng:
        rng.load_state_dict(sample["state_dict"])
        assert rng.state_dict() == sample["state_dict"]
        model = rng.attach(torch.nn.Sequential(torch.nn.Dropout(0.5)))
        batches = rng.batches(DataLoader(range(10), batch_sampler=rng.sampler(10, 3)))
        assert next(batches).tolist() == sample["next_samples"]
        kept = model(torch.ones(3, 32)).bool().int().tolist()
        batches.close()
    assert ["".join(map(str, row)) for row in kept] == sample["next_mask"]
