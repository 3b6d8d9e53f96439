import uuid

import pytest

import seedd.torch


@pytest.fixture
def start():
    """Starts a one-rank run. Starting another ends the one before."""
    runs = []

    def start(seed=1234, **options):
        if runs:
            runs[-1].close()
        runs.append(seedd.torch.init(seed, name=f"test-{uuid.uuid4().hex}", **options))
        return runs[-1]

    yield start
    if runs:
        runs[-1].close()


@pytest.fixture
def rng(start):
    return start(strict=True)
