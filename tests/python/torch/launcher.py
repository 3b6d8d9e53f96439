"""Runs torchrun in forks of one process, so that agents and ranks share its imports."""

import gc
import multiprocessing
import os
from contextlib import contextmanager

# An import that looks for a GPU would otherwise start CUDA, which no fork can then use.
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        "pytest",
        "seedd.torch",
        "torch.distributed.checkpoint.state_dict",
        "torch.distributed.fsdp",
        "torch.distributed.pipelining",
        "torch.distributed.run",
        "torch.distributed.tensor.parallel",
        "torchvision.models",
        "transformers.models.gpt2.modeling_gpt2",
    ]
)
# Without these options, each rank is a new interpreter.
FORKED_RANKS = ["--start-method=fork", "--run-path"]


def run_agent(arguments, environment, log):
    import torch.distributed.run

    with log.open("a") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    os.environ.update(environment)
    # After a fork PyTorch rebuilds its thread pool, and aborts if two threads do that at once.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
    # Collections would walk, and so copy, the imported modules' pages in each rank.
    gc.freeze()
    torch.distributed.run.main(arguments)


@contextmanager
def torchrun(arguments, log, **environment):
    """Starts an agent, and gives a function that waits for its exit status."""
    words = [str(argument) for argument in arguments]
    agent = CONTEXT.Process(target=run_agent, args=(words, {**os.environ, **environment}, log))
    agent.start()

    def wait():
        agent.join(timeout=900)
        return agent.exitcode

    try:
        yield wait
    finally:
        agent.terminate()
        agent.join()
