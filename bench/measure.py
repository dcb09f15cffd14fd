"""Times the workloads under ptxemu, with and without checks. Fails unless each gives an H100's bits."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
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
    subprocess.run([nvcc, "-w", "-O2", "-arch=sm_90", "-lineinfo", source, "-o", binary], check=True)
    return binary


def run(ptxemu: str, binary: Path, *options: str, arguments: Sequence[str] = ()) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(
        [ptxemu, "run", *options, "--", binary, *arguments], stdout=subprocess.PIPE, text=True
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxemu")
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--runs", type=int, default=5, help="of each workload; the best time counts")
    parser.add_argument("--threads", default="1")
    arguments = parser.parse_args()

    print(f"{'':<12}{'slowdown':>10}{'checks: time':>14}{'memory':>8}")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for line in (HERE / "workloads/h100.txt").read_text().splitlines():
            name, _, recorded, _ = line.split()
            binary = build(arguments.nvcc, HERE / f"workloads/{name}.cu", Path(folder))
            bare, checked = (
                [
                    run(arguments.ptxemu, binary, "--threads", arguments.threads, "--check", checks)
                    for _ in range(arguments.runs)
                ]
                for checks in ("none", "default")
            )
            if any(f"hash={each.fields['hash']}" != recorded for each in bare + checked):
                sys.exit(f"{name} does not give the H100's bits")
            kernel = best(bare, "kernel_s")
            rows.append(
                (
                    kernel / best(bare, "native_s"),
                    best(checked, "kernel_s") / kernel,
                    checked[0].peak_kib / bare[0].peak_kib,
                )
            )
            print("{:<12}{:>9.2f}x{:>13.2f}x{:>7.2f}x".format(name, *rows[-1]), flush=True)
        print(
            "{:<12}{:>9.2f}x{:>13.2f}x{:>7.2f}x".format("mean", *map(geometric_mean, zip(*rows, strict=True)))
        )

        tiny = build(arguments.nvcc, HERE / "tiny.cu", Path(folder))
        seconds = median(run(arguments.ptxemu, tiny).seconds for _ in range(10 * arguments.runs))
        print(f"a tiny program starts and ends in {1000 * seconds:.0f} ms")


if __name__ == "__main__":
    main()
