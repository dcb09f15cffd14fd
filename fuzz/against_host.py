#!/usr/bin/env python3
"""Runs random integer programs under ptxemu, and compares each with the host. See docs/numerics.md."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from programs import write_file

from fuzz import HERE, Failure

BUILDS = {"optimised": "-lineinfo", "debug": "-G"}
ENGINES = ("interpreter", "jit")


class CompilerCrash(Exception):
    """The file's other programs can still be tried without the one that nvcc dies of."""


def build(seeds: range, kind: str, folder: Path, nvcc: str) -> Path:
    """Only PTX is built, which halves the time. A GPU's driver can run it too."""
    program = folder / f"{seeds.start}-{seeds[-1]}-{kind}"
    source, text = program.with_suffix(".cu"), write_file(seeds)
    if not (program.exists() and source.exists() and source.read_text() == text):
        program.unlink(missing_ok=True)
        source.write_text(text)
        flags = ["-arch=compute_90", "-code=compute_90", BUILDS[kind], "-w", f"-I{HERE}"]
        done = subprocess.run(
            [nvcc, *flags, source, "-o", program], capture_output=True, text=True, check=False
        )
        if done.returncode == 128 + signal.SIGSEGV:
            raise CompilerCrash
        if done.returncode != 0:
            raise Failure(f"nvcc cannot compile {source}:\n{done.stderr}")
    return program


def check(program: Path, seeds: range, ptxemu: str, engine: str) -> Counter[str]:
    """The programs are correct, so a finding is a fault too."""
    done = subprocess.run(
        [ptxemu, "run", "--engine", engine, "--", program], capture_output=True, text=True, check=False
    )
    printed = {int(seed): verdict for seed, verdict, _ in map(str.split, done.stdout.splitlines())}
    verdicts = {seed: printed.get(seed, "did not finish") for seed in seeds}
    lines = [f"seed {seed} {verdict}" for seed, verdict in verdicts.items() if verdict != "agrees"]
    totals = Counter(verdicts.values())
    if done.returncode != 0 or ": warning: " in done.stderr:
        lines.append(f"status {done.returncode}:\n{done.stderr}")
        totals["in a file with findings"] += 1
    print("".join(f"{program.name}, {engine}: {line}\n" for line in lines), end="", flush=True)
    return totals


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first program; the next has the next")
    parser.add_argument("--count", type=int, default=1000, help="of programs")
    parser.add_argument("--per-file", type=int, default=50, help="how many nvcc compiles at once")
    parser.add_argument("--builds", nargs="+", choices=BUILDS, default=list(BUILDS))
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the programs there, and reuse them")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--ptxemu", default="ptxemu", help="the program to test")
    parser.add_argument("--nvcc", default="nvcc")
    arguments = parser.parse_args()
    if arguments.seed < 0 or min(arguments.count, arguments.per_file, arguments.jobs) < 1:
        parser.error("--seed cannot be negative, and --count, --per-file and --jobs must be at least 1")
    return arguments


def compare(arguments: argparse.Namespace, folder: Path) -> bool:
    seeds = range(arguments.seed, arguments.seed + arguments.count)
    parts = [seeds[start : start + arguments.per_file] for start in range(0, len(seeds), arguments.per_file)]

    def try_part(part: range, kind: str) -> Counter[str]:
        try:
            program = build(part, kind, folder, arguments.nvcc)
        except CompilerCrash:
            if len(part) > 1:
                return try_part(part[: len(part) // 2], kind) + try_part(part[len(part) // 2 :], kind)
            print(f"{kind}: seed {part.start} crashes nvcc", flush=True)
            return Counter({"crashes nvcc": 1})
        return sum(
            (check(program, part, arguments.ptxemu, engine) for engine in arguments.engines), Counter()
        )

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = [pool.submit(try_part, part, kind) for part in parts for kind in arguments.builds]
        totals: Counter[str] = sum((run.result() for run in runs), Counter())
    print(f"{len(seeds)} programs: " + ", ".join(f"{verdict}: {count}" for verdict, count in totals.items()))
    return set(totals) == {"agrees"}


def main() -> int:
    arguments = parse_arguments()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            return 0 if compare(arguments, (arguments.keep or Path(scratch)).resolve()) else 1
    except (Failure, OSError) as failure:
        print(f"against_host.py: {failure}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
