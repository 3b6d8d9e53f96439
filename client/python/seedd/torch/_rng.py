"""One rank's handle on the run's randomness."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, Literal, Self, TypeVar

import torch
from torch import nn
from torch.utils.data import Dataset

import seedd
from seedd import Error, Job, Shard, Status
from seedd._job import _named
from seedd._types import Array
from seedd.torch import _ambient, _attach, _initialize, _lent, _names, _pipeline, _position, _state
from seedd.torch._audit import Audit, Finding
from seedd.torch._batch import Batch, checked_lengths, checked_rows, checked_step
from seedd.torch._claims import RowClaims, announce_run
from seedd.torch._data import BatchSampler, SeededDataset
from seedd.torch._graphs import GraphInputs
from seedd.torch._layout import Layout
from seedd.torch._mesh import Mesh, MeshLike, axis_names, join_arguments, local_piece
from seedd.torch._position import NOW
from seedd.torch._site import Context
from seedd.torch._splits import Splits
from seedd.torch._streams import Streams
from seedd.torch._twins import Twins
from seedd.torch._unfinished import Unfinished

T = TypeVar("T")
M = TypeVar("M", bound=nn.Module)


def init(
    seed: int | None = None,
    *,
    mesh: MeshLike = None,
    data_axes: str | Sequence[str] | None = None,
    pipeline_axes: str | Sequence[str] | None = None,
    name: str | None = None,
    strict: bool = False,
    timeout: float = 300,
    lend: bool = True,
) -> "Rng":
    """Collective. Joins the job, and seeds PyTorch, NumPy and `random` for this rank.

    A mesh of several axes needs `data_axes`, the axes that split samples. `pipeline_axes` split
    layers; by default that is an axis named "pp". With `strict`, whatever `report` would list is
    an error. Across nodes, torch.distributed is lent to the job unless `lend` is false.
    """
    run = announce_run()
    job = _lent.join(name, seed, lend=lend, timeout=timeout, **join_arguments(mesh))
    # Checked after the join, so that no rank is left waiting for one that has given up.
    try:
        job_mesh = Mesh.of(job, data_axes, pipeline_axes)
    except BaseException:
        job.close()
        raise
    streams = Streams(job)
    context = Context(streams, job_mesh, Audit(strict), GraphInputs(streams))
    return Rng(context, RowClaims(context, run))


class Rng:
    """What `init` returns."""

    def __init__(self, context: Context, claims: RowClaims) -> None:
        self._context = context
        self._streams = context.streams
        self._mesh = context.mesh
        self._progress = _state.Progress()
        self._steps_begun: dict[str, int] = {}  # by sampler name, while micro-batches remain
        self._unfollowed: set[str] = set()
        self._unfinished = Unfinished()
        self._claims = claims
        self._splits = Splits(context.streams)
        self._twins = Twins()
        _position.install()
        NOW.idle.calls = {}
        self._seed_between_batches()

    @property
    def job(self) -> Job:
        """The job underneath, for streams and leases of your own."""
        return self._streams.job

    @property
    def seed(self) -> int:
        return self.job.seed

    @property
    def step(self) -> int:
        """The step at which a state saved now would resume."""
        return self._unfinished.left_out_of(self._progress).step

    @property
    def current(self) -> Batch:
        """The open batch."""
        if NOW.frame.batch is None:
            raise Error("no batch is open: use rng.batches(loader) or rng.batch(step, rows)")
        return NOW.frame.batch

    def init_module(
        self,
        model: M,
        init: _initialize.Initializer | None = None,
        *,
        names: _names.Names = None,
        skip: str | Sequence[str] = (),
        shards: Mapping[str, Shard] | None = None,
        device: torch.device | str | None = None,
    ) -> M:
        """Overwrites the model's tensors with what its own initialisers draw from their names.

        Each module gets `reset_parameters`, then `_init_weights`, then `init`. `names` maps local
        names to global ones, which `skip` and `shards` use. `shards` describes plain tensors that
        are pieces of larger ones. Meta tensors are allocated on `device`.
        """
        rename = _names.renamer(names, model)
        skip = [skip] if isinstance(skip, str) else list(skip)
        drawn = _initialize.init_module(
            self._context, model, init, rename, skip, shards or {}, device
        )
        self._twins.add(drawn)
        return model

    def attach(
        self,
        model: T,
        *,
        names: _names.Names = None,
        layouts: Mapping[str, Layout] | None = None,
        attention: Literal["exact", "fused"] = "exact",
    ) -> T:
        """Keys the random ops of a model or a PipelineStage by module, call, step and sample.

        `layouts` maps global module names, or patterns, to the layout of everything in them.
        `attention="fused"` keeps PyTorch's kernel, whose dropout repeats only on a fixed layout.
        """
        if attention not in ("exact", "fused"):
            raise Error(f'attention is {attention!r}; it must be "exact" or "fused"')
        module: Any = model.submod if _pipeline.is_stage(model) else model  # type: ignore[attr-defined]
        rename = _names.renamer(names, module)
        exact = attention == "exact"
        _attach.attach(self._context, module, rename, layouts or {}, exact_attention=exact)
        if module is not model:
            _pipeline.follow_schedule(model)
        return model

    def sampler(
        self,
        samples: int,
        global_batch: int,
        *,
        micro_batch: int | None = None,
        last_batch: Literal["uneven", "drop", "pad"] = "uneven",
        shuffle: bool = True,
        name: str = "sampler",
    ) -> BatchSampler:
        """A `batch_sampler` for DataLoader. Samplers of one `name` share an order and a cursor."""
        make = partial(
            seedd.Sampler,
            samples=samples,
            global_batch=global_batch,
            micro_batch=micro_batch,
            rank=self._mesh.data_rank,
            world_size=self._mesh.data_size,
            last_batch=last_batch,
            shuffle=shuffle,
            stream=name,
        )
        return BatchSampler(
            self._streams, self._progress, name, int(samples), make, self._unfollowed
        )

    def dataset(self, dataset: Dataset[T]) -> SeededDataset[T]:
        """Wraps a data set, so that augmentation depends on epoch and sample alone."""
        return SeededDataset(dataset)

    def batches(
        self,
        loader: Iterable[T],
        *,
        lengths: Callable[[T], Iterable[int]] | None = None,
        sampler: BatchSampler | None = None,
    ) -> Iterator[T]:
        """The rest of the loader's epoch. Each item is the open batch until the next is asked for.

        `lengths` reads the samples' lengths from an item. A loader that hides its `sampler` needs
        to be told it.
        """
        if sampler is None:
            found = [getattr(loader, name, None) for name in ("batch_sampler", "sampler")]
            sampler = next((one for one in found if isinstance(one, BatchSampler)), None)
        if not isinstance(sampler, BatchSampler):
            raise Error(
                "the loader's samples are unknown: give it batch_sampler=rng.sampler(...), or "
                "name them yourself with rng.batch(step, rows)"
            )
        if not getattr(loader, "in_order", True):
            raise Error("with in_order=False, nothing tells which samples a batch holds")
        return self._follow(loader, sampler, lengths)

    def batch(
        self,
        step: int,
        rows: Iterable[int],
        *,
        lengths: Iterable[int] | None = None,
        replicated: bool = False,
    ) -> AbstractContextManager[Batch]:
        """Opens a batch by hand. `rows` has an id for each sample that no other in the step has.

        `replicated` says that other data ranks hold these same samples, and want the same masks.
        """
        ids = checked_rows(rows)
        batch = Batch(checked_step(step), ids, checked_lengths(lengths, len(ids)), real=len(ids))
        if not replicated and NOW.frame.batch is None:
            self._claims.claim(batch)
        return self._open_by_hand(batch)

    @contextmanager
    def fork(self, name: str, varies: str | Sequence[str] | None = None) -> Iterator[None]:
        """Switches PyTorch's generators to a named stream, and back afterwards.

        Ranks get different values only if they differ on an axis in `varies`: by default, on any.
        Each entry draws anew. Attached modules leave their random ops to PyTorch in here.
        """
        sizes = self._mesh.sizes
        axes = tuple(sizes) if varies is None else axis_names("varies", varies, sizes)
        frame = NOW.frame
        stream = f"torch/fork{'-idle' if frame.batch is None else ''}/{name}"
        by_samples = frame.batch is not None and not set(axes).isdisjoint(self._mesh.data_axes)
        [seed] = _ambient.draw_seeds(
            self._streams.open(stream, axes),
            1,
            rows=frame.batch.first_row if frame.batch and by_samples else None,
            offset=NOW.take_offset(stream),
        )
        was_forked, frame.forked = frame.forked, True
        try:
            with _ambient.torch_preserved(cuda=True):
                _ambient.seed_torch(seed, cuda=True)
                yield
        finally:
            frame.forked = was_forked

    def report(self) -> list[Finding]:
        """The randomness seen so far that may change with the world size."""
        return list(self._context.audit.findings)

    def broadcast(
        self,
        model: nn.Module,
        *,
        over: str | Sequence[str] | None = None,
        shards: Mapping[str, Shard] | None = None,
        force: bool = False,
    ) -> int:
        """Collective. Copies parameters and buffers from the first rank that holds each piece.

        `over` defaults to the data axes. Returns the bytes that the group sent.
        """
        pieces = partial(_pieces, model, shards, buffers=True)
        over = self._mesh.data_axes if over is None else over
        return self.job._broadcast(pieces, over, None, force, None) if over else 0

    def verify(
        self,
        model: nn.Module,
        *,
        over: str | Sequence[str] | None = None,
        shards: Mapping[str, Shard] | None = None,
        buffers: bool = False,
    ) -> None:
        """Collective. Fails on every rank, naming rank and tensor, if replicas differ.

        Buffers are left out by default, as each rank has its own batch statistics.
        """
        pieces = partial(_pieces, model, shards, buffers=buffers)
        over = self._mesh.data_axes if over is None else over
        if over:
            self.job._verify(pieces, over, None)

    def state_dict(self) -> dict[str, Any]:
        """Seed, next step and cursors. It is the same on every rank, and needs no other rank."""
        if self._unfollowed:
            raise Error(
                f"sampler {min(self._unfollowed)!r} is in mid-epoch outside rng.batches, so a "
                "resumed run would repeat its samples: loop over rng.batches(loader)",
                Status.STATE,
            )
        self._progress.forks = NOW.idle.calls
        return _state.save(self.seed, self._unfinished.left_out_of(self._progress))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resumes, at any world size. Every rank loads the same state."""
        seed, progress = _state.load(state)
        if self._splits.count and seed != self.seed:
            raise Error(
                f"random_split has run with seed {self.seed}, but the state has {seed}, so the "
                "saved run had other subsets: load the state first",
                Status.STATE,
            )
        self.job.adopt_seed(seed)
        self._context.graphs.rekey()
        vars(self._progress).update(vars(progress))
        self._steps_begun.clear()
        self._unfinished = Unfinished()
        NOW.idle.calls = progress.forks
        self._seed_between_batches()

    def close(self) -> None:
        self.job.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _follow(
        self,
        loader: Iterable[T],
        sampler: BatchSampler,
        lengths: Callable[[T], Iterable[int]] | None,
    ) -> Iterator[T]:
        begun = self._steps_begun
        step = None
        cursor = self._progress.cursors.get(sampler.name, 0)
        for item, plan, ends_step in sampler.follow(loader):
            if step is None:
                # Another loader's step is taken from its first micro-batch on, or the numbers
                # would depend on how many there are.
                taken = [begun[name] + 1 for name in begun if name != sampler.name]
                step = max([self._progress.step, *taken])
            if ends_step:
                self._progress.step = max(self._progress.step, step + 1)
                self._unfinished.begin(sampler.name, step, {sampler.name: cursor})
                cursor = plan.next_cursor
            batch = Batch(
                step,
                checked_rows(plan.rows),
                checked_lengths(lengths(item) if lengths else None, len(plan.rows)),
                *(plan.real, plan.loss_weight, plan.sample_weight, ends_step, plan.epoch),
            )
            begun[sampler.name] = step
            try:
                with self._open(batch):
                    yield item
            finally:
                begun.pop(sampler.name, None)
            self._unfinished.end(sampler.name)
            step = None if ends_step else step

    @contextmanager
    def _open_by_hand(self, batch: Batch) -> Iterator[Batch]:
        """Inside another batch it leaves no trace, since not every rank or run may open it."""
        if NOW.frame.batch is None:
            self._progress.step = max(self._progress.step, batch.step + 1)
            self._unfinished.begin(None, batch.step, {})
            with self._open(batch):
                yield batch
            self._unfinished.end(None)
            return
        outer, seed = NOW.frame.batch, self._splits.ambient_seed
        try:
            with _ambient.all_preserved(cuda=True), self._open(batch):
                yield batch
        finally:
            self._context.graphs.open(outer)
            self._splits.ambient_seed = seed

    @contextmanager
    def _open(self, batch: Batch) -> Iterator[None]:
        seed = self._splits.ambient_seed = self._ambient_seed(batch.step, batch.first_row)
        _ambient.seed_all(seed, cuda=True)
        self._context.graphs.open(batch)
        with NOW.enter(batch):
            yield

    def _seed_between_batches(self) -> None:
        seed = self._splits.ambient_seed = self._ambient_seed(self._progress.step, None)
        torch.manual_seed(seed)  # reaches devices that start later, too
        _ambient.seed_all(seed, cuda=False)

    def _ambient_seed(self, step: int, rows: Sequence[int] | None) -> int:
        generator = self._streams.open("torch/ambient", tuple(self._mesh.sizes))
        generator.seek(step)
        if rows is None:
            # A clone is not recorded, so a resumed run's digests stay those of an unbroken one.
            generator = generator.clone()
        return _ambient.draw_seeds(generator, 1, rows=rows)[0]


def _pieces(
    model: nn.Module, shards: Mapping[str, Shard] | None, *, buffers: bool
) -> tuple[tuple[str, Array, Shard | None], ...]:
    """The job calls this inside its collective, so that every rank hears of a failure."""
    pieces, places = {}, dict(shards or {})
    for name, tensor in _names.tensors(model, buffers=buffers).items():
        if tensor.is_meta:
            raise Error(f"{name} is on the meta device: call rng.init_module first")
        pieces[name], place = local_piece(tensor, places.get(name))
        if place is not None:
            places[name] = place
    return _named(pieces, places)
