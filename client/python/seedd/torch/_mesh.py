"""Where this rank lies on the mesh, and where its piece lies in a DTensor."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import torch
import torch.distributed as dist

from seedd import Error, Job, Shard, Status

if TYPE_CHECKING:
    from torch.distributed.device_mesh import DeviceMesh
    from torch.distributed.tensor import DTensor

MeshLike: TypeAlias = "DeviceMesh | Mapping[str, int] | None"


def is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized()


def join_arguments(mesh: MeshLike) -> dict[str, Any]:
    """The mesh, rank and world size for `seedd.join`. What is left out comes from the launcher."""
    if mesh is None or isinstance(mesh, Mapping):
        if not is_distributed():
            return {"mesh": mesh}
        return {"mesh": mesh, "rank": dist.get_rank(), "world_size": dist.get_world_size()}
    if mesh.size() != dist.get_world_size():
        raise Error("this DeviceMesh holds only some of the ranks: pass the whole mesh")
    if mesh.mesh_dim_names is None and mesh.ndim > 1:
        raise Error("a DeviceMesh of several axes needs mesh_dim_names")
    return {
        "mesh": dict(zip(mesh.mesh_dim_names or ["dp"], mesh.shape, strict=True)),
        "rank": mesh.mesh.flatten().tolist().index(dist.get_rank()),
        "world_size": mesh.size(),
    }


def axis_names(
    argument: str, axes: str | Sequence[str], mesh: Mapping[str, int]
) -> tuple[str, ...]:
    """The given axes, each once, in the mesh's order."""
    axes = [axes] if isinstance(axes, str) else list(axes)
    for axis in axes:
        if axis not in mesh:
            raise Error(f"{argument} has {axis!r}, but the mesh's axes are {list(mesh)}")
    return tuple(axis for axis in mesh if axis in axes)


@dataclass(frozen=True)
class Mesh:
    sizes: dict[str, int]
    coordinates: dict[str, int]
    data_axes: tuple[str, ...]
    tensor_axes: tuple[str, ...]  # those that may split one sample's activations

    @classmethod
    def of(
        cls,
        job: Job,
        data_axes: str | Sequence[str] | None,
        pipeline_axes: str | Sequence[str] | None,
    ) -> "Mesh":
        sizes = job.mesh
        if pipeline_axes is None:
            pipeline_axes = [axis for axis in sizes if axis == "pp"]
        pipeline_axes = axis_names("pipeline_axes", pipeline_axes, sizes)
        if data_axes is None and len(sizes) > 1:
            raise Error(
                f"the mesh has the axes {list(sizes)}: say in data_axes= which split samples"
            )
        if data_axes is None:
            data_axes = [axis for axis in sizes if axis not in pipeline_axes]
        data_axes = axis_names("data_axes", data_axes, sizes)
        others = [axis for axis in sizes if axis not in (*data_axes, *pipeline_axes)]
        return cls(
            sizes,
            {axis: job.coordinate(axis) for axis in sizes},
            data_axes,
            tuple(axis for axis in others if sizes[axis] > 1),
        )

    @property
    def data_size(self) -> int:
        return math.prod(self.sizes[axis] for axis in self.data_axes)

    @property
    def data_rank(self) -> int:
        rank = 0
        for axis in self.data_axes:
            rank = rank * self.sizes[axis] + self.coordinates[axis]
        return rank


def is_dtensor(tensor: torch.Tensor) -> "TypeGuard[DTensor]":
    # Importing DTensor takes a second, and none can exist before someone else has done so.
    return (
        type(tensor) is not torch.Tensor
        and (torch.compiler.is_compiling() or "torch.distributed.tensor" in sys.modules)
        and hasattr(tensor, "device_mesh")
    )


def shard_of(tensor: "DTensor") -> Shard:
    """The place of a DTensor's local piece. Shards follow `torch.chunk`, so they may be uneven."""
    mesh = tensor.device_mesh
    coordinates = mesh.get_coordinate()
    if coordinates is None:
        raise Error("this rank is not on the DTensor's mesh", Status.UNSUPPORTED)
    origin = [0] * tensor.ndim
    extent = list(tensor.shape)
    for mesh_axis in _split_order(tensor):
        axis = tensor.placements[mesh_axis].dim  # type: ignore[attr-defined]
        chunk = -(-extent[axis] // mesh.size(mesh_axis))
        start = min(chunk * coordinates[mesh_axis], extent[axis])
        origin[axis] += start
        extent[axis] = min(chunk, extent[axis] - start)
    if extent != list(tensor.to_local().shape):
        raise Error(f"a DTensor's piece is not the {extent} that its placements call for")
    return Shard(list(tensor.shape), origin)


def _split_order(tensor: "DTensor") -> list[int]:
    """The mesh axes that shard a DTensor, the one that cuts first in front."""
    order: list[int] = []
    placements: Sequence[Any] = tensor.placements
    for mesh_axis in reversed(range(len(placements))):
        placement = placements[mesh_axis]
        if placement.is_replicate():
            continue
        if placement.is_partial():
            raise Error("a Partial DTensor has no values of its own", Status.UNSUPPORTED)
        # FSDP2 over tensor parallelism marks its shard as strided: it cuts what the others left.
        earlier_cuts = getattr(placement, "split_factor", 1)
        same_axis = [other for other in order if placements[other].dim == placement.dim]
        if earlier_cuts == 1:
            order.insert(0, mesh_axis)
        elif earlier_cuts == math.prod([tensor.device_mesh.size(other) for other in same_axis]):
            order.append(mesh_axis)
        else:
            raise Error(f"the piece of placements {placements} is not one box", Status.UNSUPPORTED)
    return order


def local_piece(tensor: torch.Tensor, shard: Shard | None) -> tuple[torch.Tensor, Shard | None]:
    """This rank's memory of a parameter or buffer. `shard` is what the user said of a plain one."""
    with torch.no_grad():
        if not is_dtensor(tensor):
            return tensor.detach(), shard
        if shard is not None:
            raise Error("shards describes a DTensor, which knows its own place: leave it out")
        return tensor.to_local().detach(), shard_of(tensor)
