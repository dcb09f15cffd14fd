"""Times the workloads under ptxemu, on each engine. Fails unless each gives an H100's bits."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

HERE = Path(__file__).resolve().parent


@dataclass
class Run:
    fields: dict[str, str]
    seconds: float
    peak_kib: int


def build(nvcc: str, source: Path, folder: Path) -> Path:
    binary = folder / source.stem
    debug = "-G" if "// nvcc: -G" in source.read_text() else "-lineinfo"
    subprocess.run([nvcc, "-w", "-O2", "-arch=sm_90", debug, source, "-o", binary], check=True)
    return binary


def run(ptxemu: str, binary: Path, *options: str, arguments: Sequence[str] = ()) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(
        [ptxemu, "run", "--quiet", *options, "--", binary, *arguments], stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout is not None
        words = child.stdout.read().split()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{binary.name} exited with status {child.returncode}")
    fields = dict(word.split("=") for word in words if "=" in word)
    return Run(fields, time.perf_counter() - start, usage.ru_maxrss)


def best(runs: list[Run], field: str) -> float:
    return min(float(each.fields[field]) for each in runs)


def measure(ptxemu: str, binary: Path, recorded: str, threads: int, runs: int) -> list[float]:
    """A row of the table."""

    def several(*options: str, count: int = runs, on: int = threads, keep_code: bool = True) -> list[Run]:
        os.environ["PTXEMU_CACHE"] = str(binary.parent / "cache") if keep_code else ""
        done = [run(ptxemu, binary, "--threads", str(on), *options) for _ in range(count)]
        if any(f"hash={each.fields['hash']}" != recorded for each in done):
            sys.exit(f"{binary.name} does not give the H100's bits with {' '.join(options)}")
        return done

    interpreted = several("--engine", "interpreter")
    first = several(keep_code=False)
    for checks in ("none", "fast", "default"):
        several("--check", checks, count=2)  # fills the cache
    bare = several("--check", "none")
    fast = several("--check", "fast")
    checked = several()
    doubled = several(on=2 * threads)
    native = best(interpreted + first + bare + checked, "native_s")
    return [
        *(best(each, "kernel_s") / native for each in (interpreted, first, checked, fast, bare)),
        checked[0].peak_kib / bare[0].peak_kib,
        best(checked, "kernel_s") / best(doubled, "kernel_s"),
    ]


def print_row(name: str, figures: Iterable[float]) -> None:
    print(f"{name:<12}" + "".join(f"{figure:>11.2f}x" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxemu")
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--runs", type=int, default=5, help="of each workload; the best time counts")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()

    columns = ("interpreter", "first run", "cached", "fast", "no checks", "memory", "2x threads")
    print(" " * 12 + "".join(f"{column:>12}" for column in columns))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for line in (HERE / "workloads/h100.txt").read_text().splitlines():
            name, _, recorded, _ = line.split()
            binary = build(arguments.nvcc, HERE / f"workloads/{name}.cu", Path(folder))
            rows.append(measure(arguments.ptxemu, binary, recorded, arguments.threads, arguments.runs))
            print_row(name, rows[-1])
        print_row("mean", map(geometric_mean, zip(*rows, strict=True)))

        tiny = build(arguments.nvcc, HERE / "tiny.cu", Path(folder))
        seconds = median(run(arguments.ptxemu, tiny).seconds for _ in range(10 * arguments.runs))
        print(f"a tiny program starts and ends in {1000 * seconds:.0f} ms")


if __name__ == "__main__":
    main()
