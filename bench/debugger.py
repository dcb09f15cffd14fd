#!/usr/bin/env python3
"""Measures what a watchpoint and a reverse step cost in `ptxemu debug`."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
RUNS = 5


def seconds_for(*command: object) -> float:
    """The least of several runs."""
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        subprocess.run([str(word) for word in command], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def answer_times(ptxemu: Path, capture: Path, commands: list[str]) -> list[float]:
    times = []
    pipe = subprocess.PIPE
    with subprocess.Popen([ptxemu, "debug", capture], stdin=pipe, stdout=pipe, text=True) as debugger:
        assert debugger.stdin and debugger.stdout
        for command in commands:
            start = time.perf_counter()
            debugger.stdin.write(f"{command}\necho done\n")
            debugger.stdin.flush()
            while debugger.stdout.readline() not in ("done\n", ""):
                pass
            times.append(time.perf_counter() - start)
    assert debugger.returncode == 0
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxemu", type=Path)
    parser.add_argument("--nvcc", default="nvcc")
    arguments = parser.parse_args()
    ptxemu = arguments.ptxemu
    with tempfile.TemporaryDirectory() as folder:
        program, capture = Path(folder) / "sgemm", Path(folder) / "capture"
        flags = ["-arch=sm_90", "-O2", "-lineinfo"]
        subprocess.run([arguments.nvcc, *flags, WORKLOADS / "sgemm.cu", "-o", program], check=True)
        run = [ptxemu, "run", "--check=none", "--threads=1"]
        subprocess.run([*run, "--capture", capture, "--", program, "512"], check=True, capture_output=True)

        # The last element, so that the whole launch is watched.
        watch = f"watch arg2:f32[{512 * 512 - 1}]"
        plain = seconds_for(ptxemu, "replay", capture, "--check=none")
        watched = seconds_for(ptxemu, "debug", capture, "--batch", "--ex", watch, "--ex", "run")
        print(f"sgemm 512: {plain:.3f} s plain, {watched:.3f} s to the watchpoint: {watched / plain:.2f}x")
        steps = answer_times(ptxemu, capture, [watch, "run", *["reverse-step", "reverse-stepi"] * RUNS])[2:]
        print(f"a reverse step at the end of the last block: at most {max(steps) * 1000:.0f} ms")


main()
