"""Counts the machine instructions that the draw kernels issue. Needs nvdisasm on the PATH.

A count is the shortest way once around a kernel's main loop that passes a 16-byte store (and the
16-byte load, if there is one), so it leaves out ties, tails and the slow path of a square root.
The general kernel's loop over axes is passed once, and its length is shown beside it.
"""

import heapq
import re
import subprocess
import sys
from pathlib import Path

GROUP_SIZES = {"U8": 16, "I16": 8, "F16": 8, "BF16": 8, "F32": 4, "I32": 4, "COMPLEX128": 1}
# Their rounds and branches depend on the parameters.
UNCOUNTED = ("permutation", "trunc_anywhere")


class Kernel:
    def __init__(self, text: str) -> None:
        self.code: list[str] = []
        self.labels: dict[str, int] = {}
        for line in text.splitlines():
            if label := re.match(r"(\.L_\w+):", line):
                self.labels[label[1]] = len(self.code)
            elif instruction := re.match(r"\s*/\*\w+\*/\s*(.*?)\s*;", line):
                self.code.append(instruction[1])

    def target(self, at: int) -> int | None:
        branch = re.search(r"\bBRA\b.*(\.L_\w+)", self.code[at])
        return self.labels[branch[1]] if branch else None

    def loops(self) -> list[range]:
        ends = [(self.target(at), at) for at in range(len(self.code))]
        return [range(start, at + 1) for start, at in ends if start is not None and start < at]

    def shortest(self, start: int, end: int) -> int:
        """Instructions from `start` up to `end`, which is not counted."""
        frontier, seen = [(0, start)], set()
        while True:
            length, at = heapq.heappop(frontier)
            if at == end:
                return length
            if at in seen or at > end:
                continue
            seen.add(at)
            if (target := self.target(at)) is not None:
                heapq.heappush(frontier, (length + 1, target))
            if not re.match(r"BRA `", self.code[at]):
                heapq.heappush(frontier, (length + 1, at + 1))

    def first(self, pattern: str) -> list[int]:
        return [at for at, text in enumerate(self.code) if re.search(pattern, text)][:1]

    def axis_loop(self) -> range:
        return min(
            (loop for loop in self.loops() if loop.start > self.main_loop().start),
            key=lambda loop: loop.start,
        )

    def main_loop(self) -> range:
        return max(self.loops(), key=len)

    def count(self, *through: int) -> int:
        loop = self.main_loop()
        wide = [*self.first(r"LDG\S*\.128"), *self.first(r"STG\S*\.128")]
        stops = [loop.start, *through, *wide, loop.stop - 1]
        return 1 + sum(map(self.shortest, stops, stops[1:]))


def read_kernels(folder: Path) -> dict[str, Kernel]:
    kernels = {}
    for cubin in sorted(folder.glob("*.sm_90.cubin")):
        listing = subprocess.check_output(["nvdisasm", "--print-code", cubin], text=True)
        parts = re.split(r"^\.text\.gpu_(\w+)_entry:", listing, flags=re.MULTILINE)
        kernels.update(zip(parts[1::2], map(Kernel, parts[2::2]), strict=True))
    return kernels


def main(build: str) -> None:
    kernels = read_kernels(Path(build) / "kernels/cuda")
    print("| transform | dtype | dense, per element | per 16 bytes | general | each further axis |")
    print("|---|---|---|---|---|---|")
    for name, dense in sorted(kernels.items()):
        found = re.fullmatch(r"dense_(\w+)_SEEDD_(\w+)", name)
        if found and found[1] not in UNCOUNTED:
            general = kernels[name.replace("dense", "general")]
            axis = general.axis_loop()
            each = dense.count() / GROUP_SIZES.get(found[2], 2)
            counts = f"{each:.1f} | {dense.count()} | {general.count(axis.start)} | {len(axis)}"
            print(f"| {found[1]} | {found[2].lower()} | {counts} |")


if __name__ == "__main__":
    main(sys.argv[1])
