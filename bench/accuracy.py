"""Measures `ptxemu accuracy` beside `ptxemu replay` on the workloads, in CPU time."""

import argparse
import statistics
import tempfile
from pathlib import Path

from debugger import cpu_seconds
from measure import HERE, build

RUNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxemu")
    parser.add_argument("--nvcc", default="nvcc")
    arguments = parser.parse_args()
    ptxemu = arguments.ptxemu
    ratios = []
    print(f"{'':12}{'replay':>9}{'accuracy':>10}{'--every-block':>15}")
    for source in sorted((HERE / "workloads").glob("*.cu")):
        with tempfile.TemporaryDirectory() as folder:
            capture = Path(folder) / "capture"
            program = build(arguments.nvcc, source, Path(folder))
            cpu_seconds(ptxemu, "run", "--check=none", "--capture", capture, "--", program)
            plain = min(cpu_seconds(ptxemu, "replay", capture, "--error-exitcode=0") for _ in range(RUNS))
            sampled = cpu_seconds(ptxemu, "accuracy", capture) / plain
            whole = cpu_seconds(ptxemu, "accuracy", capture, "--every-block") / plain
        ratios.append((sampled, whole))
        print(f"{source.stem:12}{plain:7.2f} s{sampled:9.1f}x{whole:14.1f}x", flush=True)
    columns = list(zip(*ratios, strict=True))
    print("{:21}{:9.1f}x{:14.1f}x".format("mean", *map(statistics.geometric_mean, columns)))
    print("{:21}{:9.1f}x{:14.1f}x".format("worst", *map(max, columns)))


if __name__ == "__main__":
    main()
