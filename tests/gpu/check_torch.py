"""PyTorch's CUDA tensors, streams and graphs through the Python package, against the CPU."""

import sys

import torch

import seedd
import seedd.torch

SHAPE = (6, 33, 40)


def step(gen: seedd.Generator, x: torch.Tensor, rows: torch.Tensor, **options) -> torch.Tensor:
    gen.normal_(x, offset=0, **options)
    return gen.dropout(x, 0.3, out=torch.empty_like(x), rows=rows, offset=1, **options)


def check_current_stream(device: str) -> None:
    """The fill is held back, so a draw on any other stream would be overwritten by it."""
    gen, rows = seedd.Generator(5), torch.arange(SHAPE[0]) * 7
    for dtype in (torch.float32, torch.float64, torch.float16, torch.bfloat16):
        with torch.cuda.stream(torch.cuda.Stream()):
            x, ids = torch.empty(SHAPE, dtype=dtype, device=device), rows.to(device)
            torch.cuda._sleep(10**7)
            found = step(gen, x.fill_(1), ids).cpu()
        assert torch.equal(found, step(gen, torch.empty(SHAPE, dtype=dtype), rows)), dtype


def check_graph(device: str) -> None:
    gen, graph = seedd.Generator(6), torch.cuda.CUDAGraph()
    x, rows = torch.empty(SHAPE, device=device), torch.arange(SHAPE[0], device=device)
    address = torch.zeros(3, dtype=torch.int64, device=device)
    with torch.cuda.graph(graph):
        y = step(gen, x, rows, device_address=address)
    for seed in range(3):
        eager = seedd.Generator(seed)
        address.copy_(torch.from_numpy(eager.get_address()))
        rows += 100
        graph.replay()
        assert torch.equal(y.cpu(), step(eager, torch.empty(SHAPE), rows.cpu())), seed


def check_model(device: str) -> None:
    rng = seedd.torch.init(seed=7)
    found = []
    for place in ("cpu", device):
        model = torch.nn.Sequential(torch.nn.Linear(40, 40), torch.nn.Dropout(0.5)).to(place)
        rng.init_module(model)
        rng.attach(model)
        with rng.batch(0, range(SHAPE[0])):
            kept = model(torch.ones(SHAPE, device=place)) != 0
        found.append([model[0].weight.cpu(), kept.cpu()])
    assert all(map(torch.equal, *found))


if __name__ == "__main__":
    if not torch.cuda.is_available():
        print("this PyTorch sees no GPU")
        sys.exit(77)
    for check in (check_current_stream, check_graph, check_model):
        check("cuda")
