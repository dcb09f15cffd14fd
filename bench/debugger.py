"""Measures what a watchpoint and a reverse step cost in `ptxemu debug`, in CPU time."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import HERE, build

SIZE = 512
RUNS = 5


def cpu_seconds(*command: object) -> float:
    with subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{command} exited with status {child.returncode}")
    return usage.ru_utime + usage.ru_stime


def answer_times(ptxemu: str, capture: Path, commands: list[str]) -> list[float]:
    times = []
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [ptxemu, "debug", "--json", capture], stdin=pipe, stdout=pipe, text=True
    ) as debugger:
        assert debugger.stdin and debugger.stdout
        clock = (~debugger.pid << 3) | 2  # what clock_getcpuclockid gives on Linux
        for command in commands:
            start = time.clock_gettime(clock)
            debugger.stdin.write(command + "\n")
            debugger.stdin.flush()
            debugger.stdout.readline()
            times.append(time.clock_gettime(clock) - start)
    if debugger.returncode != 0:
        sys.exit("a command failed")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxemu")
    parser.add_argument("--nvcc", default="nvcc")
    arguments = parser.parse_args()
    ptxemu = arguments.ptxemu
    with tempfile.TemporaryDirectory() as folder:
        program = build(arguments.nvcc, HERE / "workloads/sgemm.cu", Path(folder))
        capture = Path(folder) / "capture"
        cpu_seconds(ptxemu, "run", "--check=none", "--capture", capture, "--", program, SIZE)

        # The last element, so that the whole launch is watched.
        watch = f"watch arg2:f32[{SIZE * SIZE - 1}]"
        replay = ptxemu, "replay", capture, "--check=none", "--threads=1"
        debug = ptxemu, "debug", capture, "--batch", "--ex", watch, "--ex", "run"
        pairs = [(cpu_seconds(*replay), cpu_seconds(*debug)) for _ in range(RUNS)]
        plain, watched = map(min, zip(*pairs, strict=True))
        print(
            f"sgemm {SIZE}: {plain:.3f} s to replay, {watched:.3f} s to a watchpoint: {watched / plain:.2f}x (the goal is 1.5x)"
        )
        steps = answer_times(ptxemu, capture, [watch, "run", *["reverse-step", "reverse-stepi"] * RUNS])[2:]
        print(
            f"a reverse step at the end of the last block: at most {max(steps) * 1000:.0f} ms (the goal is 200)"
        )


if __name__ == "__main__":
    main()
