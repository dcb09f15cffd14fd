"""Measures how fast traces are written and read, and in how much memory. Needs 4 GB of temporary space."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import HERE, build


@dataclass
class Cost:
    cpu_seconds: float  # of the process and its children, system time included
    seconds: float
    peak_mib: float
    output: str


@dataclass
class Bench:
    ptxemu: str
    nvcc: str
    runs: int
    folder: Path

    def once(self, *words: object) -> Cost:
        start = time.perf_counter()
        with subprocess.Popen([self.ptxemu, *map(str, words)], stdout=subprocess.PIPE, text=True) as child:
            assert child.stdout is not None
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            sys.exit(f"ptxemu {words} exited with status {child.returncode}")
        return Cost(
            usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024, output
        )

    def best(self, *words: object) -> Cost:
        return min((self.once(*words) for _ in range(self.runs)), key=lambda cost: cost.cpu_seconds)

    def workload(self, name: str) -> Path:
        binary = self.folder / name
        return binary if binary.exists() else build(self.nvcc, HERE / f"workloads/{name}.cu", self.folder)

    def record(self, name: str, size: int) -> tuple[Path, int, Cost]:
        trace = self.folder / "bench.trace"
        trace.unlink(missing_ok=True)
        options = ["--check", "none", "--threads", 1, "--trace-limit", "100G", "--trace", trace]
        cost = self.once("run", *options, "--", self.workload(name), size)
        return (
            trace,
            json.loads(self.once("trace", "show", trace, "--step", 0, "--json").output)["steps"],
            cost,
        )


def rates(bench: Bench) -> None:
    print("Recording, in million steps a second of CPU time (the goal is 5):")
    for name, size in (("sgemm", 512), ("nbody", 3072), ("stencil", 1024)):
        runs = [bench.record(name, size) for _ in range(bench.runs)]
        trace, steps, cost = min(runs, key=lambda run: run[2].cpu_seconds)
        rate, each = steps / cost.cpu_seconds / 1e6, trace.stat().st_size / steps
        print(f"  {name} {size}: {rate:.1f}, for {steps / 1e6:.1f} million steps of {each:.0f} bytes")


def long_trace(bench: Bench) -> None:
    size = 2720
    bare = bench.once("run", "--check", "none", "--threads", 1, "--", bench.workload("stencil"), size)
    trace, steps, cost = bench.record("stencil", size)
    print(f"A trace of {steps / 1e6:.0f} million steps (the goals are 256 MiB, and 1 s for show):")
    print(f"  recording: {cost.cpu_seconds:.2f} s of CPU time, {cost.peak_mib - bare.peak_mib:.0f} MiB more")
    middle = size // 2 * size + size // 2
    for question in ("show --launch 7 --block 50,40", f"why arg1:f32[{middle}]", "find nan", "stats"):
        verb, *words = question.split()
        cost = bench.once("trace", verb, trace, *words)
        print(
            f"  {question}: {cost.cpu_seconds:.2f} s of CPU time, {cost.seconds:.2f} s, {cost.peak_mib:.0f} MiB"
        )


def capture(bench: Bench) -> None:
    size = 1024
    program = ["--", bench.workload("sgemm"), size]
    saved = bench.folder / "bench.capture"
    bench.once("run", "--capture", saved, *program)
    run = bench.best("run", *program)
    why = bench.best("trace", "why", saved, f"arg2:f32[{700 * size + 300}]")
    if "uploaded" not in why.output:
        sys.exit("why did not reach the upload")
    print(f"why on a capture of sgemm {size}, over the run (the goal is 3x):")
    print(
        f"  {why.cpu_seconds:.2f} / {run.cpu_seconds:.2f} s = {why.cpu_seconds / run.cpu_seconds:.2f}x of CPU time"
    )
    print(
        f"  {why.seconds:.2f} / {run.seconds:.2f} s = {why.seconds / run.seconds:.2f}x, in {why.peak_mib:.0f} MiB"
    )


def main() -> None:
    parts: dict[str, Callable[[Bench], None]] = {"rates": rates, "long": long_trace, "capture": capture}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxemu")
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--runs", type=int, default=3, help="of the shorter measurements; the best counts")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [arguments.only] if arguments.only else parts:
            parts[name](Bench(arguments.ptxemu, arguments.nvcc, arguments.runs, Path(folder)))
            sys.stdout.flush()


if __name__ == "__main__":
    main()
