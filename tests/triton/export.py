"""Writes the PTX in this folder. It needs Triton, but no GPU."""

import re
import runpy
from pathlib import Path
from typing import Any

import kernels
import triton
from cases import CASES, TARGETS, Case
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

HERE = Path(__file__).resolve().parent
POINTERS = {"float16": "*fp16", "float32": "*fp32"}


def compile_case(name: str, case: Case, capability: int) -> Any:
    """As a call of the kernel would: Triton specialises for pointers and integers that 16 divides."""
    signature = {}
    attributes = {}
    for index, (parameter, value) in enumerate(case.arguments.items()):
        if isinstance(value, int | float):
            signature[parameter] = "i32" if isinstance(value, int) else "fp32"
        else:
            signature[parameter] = POINTERS[str(value.dtype)]
        if not isinstance(value, int | float) or value % 16 == 0:
            attributes[(index,)] = [["tt.divisibility", 16]]
    signature |= dict.fromkeys(case.constants, "constexpr")
    source = ASTSource(getattr(kernels, name), signature, case.constants, attributes)
    return triton.compile(source, target=GPUTarget("cuda", capability, 32), options=case.options)


def save(compiled: Any, name: str) -> None:
    """Leaves out the paths of this machine: the DWARF sections, and the directories of source files."""
    ptx = compiled.asm["ptx"].split("\t.section")[0]
    ptx = re.sub(r'(\.file\s+\d+ ")[^"]*?(triton/language/[^"]*|[^/"]*)"', r'\1\2"', ptx)
    heading = f"// Triton {triton.__version__}, --shared-bytes {compiled.metadata.shared}\n"
    (HERE / name).write_text(heading + ptx)


def main() -> None:
    for name, case in CASES.items():
        for target, capability in TARGETS.items():
            save(compile_case(name, case, capability), f"{name}.{target}.ptx")

    save(runpy.run_path(str(HERE / "padded.py"))["kernel"], "padded.ptx")


if __name__ == "__main__":
    main()
