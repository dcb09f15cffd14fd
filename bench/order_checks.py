"""Measures what the checks of order cost in time and memory, at two sizes that are ten times apart."""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import HERE, best, build, run

MIB = 1 << 20
OPTIONS = ("--threads", "1", "--check")


@dataclass
class Workload:
    source: str
    small: int
    large: int  # ten times the work
    pattern: str = ""


WORKLOADS = [
    Workload("workloads/bands.cu", 1_000_000, 10_000_000),
    Workload("workloads/histogram.cu", 3_000_000, 30_000_000),
    Workload("workloads/mandelbrot.cu", 512, 1619),
    Workload("workloads/nbody.cu", 3072, 9715),
    Workload("workloads/options.cu", 400_000, 4_000_000),
    Workload("workloads/sgemm.cu", 512, 1104),
    Workload("workloads/spmv.cu", 30_000, 300_000),
    Workload("workloads/stencil.cu", 1024, 3238),
    Workload("race_patterns.cu", 4 * MIB, 40 * MIB, "bytes"),
    Workload("race_patterns.cu", MIB, 10 * MIB, "tickets"),
    Workload("race_patterns.cu", MIB, 10 * MIB, "lock"),
    Workload("race_patterns.cu", MIB, 10 * MIB, "grid_sync"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxemu")
    parser.add_argument("names", nargs="*", help="of the workloads to measure; by default all")
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--runs", type=int, default=3, help="of each; the best CPU time counts")
    arguments = parser.parse_args()

    print(f"{'':<12}{'size':>10}{'fast':>9}{'default':>9}{'time':>8}{'device':>11}{'memory':>8}")
    with tempfile.TemporaryDirectory() as folder:
        binaries: dict[str, Path] = {}
        for workload in WORKLOADS:
            name = workload.pattern or Path(workload.source).stem
            if arguments.names and name not in arguments.names:
                continue
            if workload.source not in binaries:
                binaries[workload.source] = build(arguments.nvcc, HERE / workload.source, Path(folder))
            for size in (workload.small, workload.large):
                words = [*workload.pattern.split(), str(size)]
                bare, checked = (
                    [
                        run(arguments.ptxemu, binaries[workload.source], *OPTIONS, checks, arguments=words)
                        for _ in range(arguments.runs)
                    ]
                    for checks in ("fast", "default")
                )
                before, after = best(bare, "kernel_cpu_s"), best(checked, "kernel_cpu_s")
                # The device's memory, and what the checks add to the process's peak.
                device = int(bare[0].fields["device_bytes"])
                memory = 1 + (checked[-1].peak_kib - bare[-1].peak_kib) * 1024 / device
                print(
                    f"{name:<12}{size:>10}{before:>8.2f}s{after:>8.2f}s{after / before:>7.1f}x"
                    f"{device / MIB:>7.1f} MiB{memory:>7.1f}x",
                    flush=True,
                )


if __name__ == "__main__":
    main()
