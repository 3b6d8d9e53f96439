"""Fails if PTX holds a floating-point instruction whose result could differ from a CPU's."""

import re
import sys
from pathlib import Path

# Without a rounding mode, the assembler may fuse an add and a multiply.
NEEDS_ROUNDING = {"add", "sub", "mul", "fma", "div", "sqrt", "rcp"}
EXACT = {"abs", "neg", "min", "max", "copysign", "cvt", "mov", "ld", "st", "selp", "setp"}
INEXACT_MODIFIERS = {"approx", "full", "ftz", "sat", "rz", "rm", "rp"}
FLOATS = {"f16", "f16x2", "bf16", "bf16x2", "f32", "f64"}

KNOWN_FAULTS = """
    mul.f32 %f1, %f2, %f3;
    @%p1 sqrt.approx.f32 %f1, %f2;
    div.full.f32 %f1, %f2, %f3;
    add.rn.ftz.f32 %f1, %f2, %f3;
    { lg2.approx.f32 %f1, %f2; }
    mad.rn.f64 %fd1, %fd2, %fd3, %fd4;
"""


def float_instructions(ptx: str) -> list[str]:
    opcodes = re.findall(r"(?<![\w.%$])[a-z]\w*(?:\.\w+)+", re.sub(r"//.*", "", ptx))
    return [opcode for opcode in opcodes if FLOATS & set(opcode.split("."))]


def is_exact(opcode: str) -> bool:
    name, *modifiers = opcode.split(".")
    rounds = name in EXACT or (name in NEEDS_ROUNDING and "rn" in modifiers)
    return rounds and not INEXACT_MODIFIERS & set(modifiers)


def main(paths: list[str]) -> None:
    assert [is_exact(opcode) for opcode in float_instructions(KNOWN_FAULTS)] == [False] * 6
    opcodes = {opcode for path in paths for opcode in float_instructions(Path(path).read_text())}
    assert {"fma.rn.f32", "sqrt.rn.f64"} <= opcodes, "the draw kernels are missing"
    inexact = sorted(opcode for opcode in opcodes if not is_exact(opcode))
    assert not inexact, inexact
    for path in map(Path, paths):
        if path.name.startswith(("dense", "general")):
            assert ".local" not in path.read_text(), f"an array left the registers in {path.name}"


if __name__ == "__main__":
    main(sys.argv[1:])
