"""Measures `ptxemu inspect`, which parses a file and lowers every kernel, on PTX of several shapes and sizes."""

import argparse
import itertools
import os
import subprocess
import tempfile
from pathlib import Path

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
START = """.visible .entry k@(.param .u64 p) {
  .reg .f32 %s, %f<100000000>; .reg .u64 %rd; .reg .pred %p;
  ld.param.u64 %rd, [p];
  mov.f32 %s, 0.0;
"""
END = "  st.global.f32 [%rd], %s;\n  ret;\n}\n"
WORK = "  ld.global.f32 %f@, [%rd];\n  mul.f32 %f@, %f@, %f@;\n  add.f32 %s, %s, %f@;\n"
TEST = "  setp.lt.f32 %p, %s, 0.0;\n"

# A head, a piece that is repeated with its number for each @ that is no guard, and a tail.
SHAPES = {
    "kernels": ("", START + "".join(WORK.replace("@", str(i)) for i in range(100)) + END, ""),
    "tiny-kernels": ("", START + END, ""),
    "straight": (START, WORK, END),
    "branches": (START, WORK + TEST + "  @%p bra L@;\n  add.f32 %s, %s, 1.0;\nL@:\n", END),
    "loops": (START, "L@:\n" + WORK + TEST + "  @%p bra L@;\n", END),
    "calls": (START, "  { .extern .func f@(); call f@; }\n", END),
    "variables": ("", ".global .u32 variable_with_a_mangled_name_of_a_usual_length_v@ = 7;\n", START + END),
}


def write(path: Path, shape: str, size: int) -> None:
    head, piece, tail = (part.replace("@%", "\0") for part in SHAPES[shape])
    with path.open("w") as file:
        written = file.write(HEADER + head.replace("@", "0"))
        for number in itertools.count():
            written += file.write(piece.replace("@", str(number)).replace("\0", "@%"))
            if written >= size:
                break
        file.write(tail.replace("@", "0"))


def measure(ptxemu: str, path: Path) -> str:
    with subprocess.Popen([ptxemu, "inspect", path], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"ptxemu failed on {path.name}")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxemu")
    parser.add_argument("--megabytes", type=float, nargs="+", default=[10, 100])
    parser.add_argument("--shapes", choices=SHAPES, nargs="+", default=list(SHAPES))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for shape in arguments.shapes:
            path = Path(folder) / f"{shape}.ptx"
            cells = []
            for megabytes in arguments.megabytes:
                write(path, shape, int(megabytes * 1e6))
                cells.append(measure(arguments.ptxemu, path))
            print(f"| {shape} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
