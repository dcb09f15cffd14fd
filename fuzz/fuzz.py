#!/usr/bin/env python3
"""A differential fuzzer: random floating-point kernels on a GPU and under ptxemu. See docs/fusion.md."""

import argparse
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kernels import DIALECTS, write_program

HERE = Path(__file__).resolve().parent
KERNELS_PER_PROGRAM = 125
NVCC = ["nvcc", "-arch=sm_90", "-lineinfo", "-cudart=shared", "-w", f"-I{HERE}"]
FAST = "-fast"  # a program whose name ends so is built with --use_fast_math


class Failure(Exception):
    """Something that stops the fuzzer, in words for its user."""


def output_of(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Failure(f"{' '.join(map(str, command))} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def for_each(work: Callable[[Path], object], sources: Sequence[Path]) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(work, sources))


def sources_in(folder: Path) -> list[Path]:
    sources = sorted(folder.glob("*.cu"))
    if not sources:
        raise Failure(f"{folder} holds no programs; make some with `fuzz.py generate`")
    return sources


def generate(folder: Path, seeds: range, types: Sequence[str], math_library: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    size = max(1, min(KERNELS_PER_PROGRAM, len(seeds) // 2))
    for index, start in enumerate(range(0, len(seeds), size)):
        part = seeds[start : start + size]
        (folder / f"k{part.start}{FAST if index % 2 else ''}.cu").write_text(write_program(part, types))
    for suffix in ("", FAST) if math_library else ():
        (folder / f"math{suffix}.cu").write_text('#include "math_library.cu"\n')


def build(source: Path) -> Path:
    program = source.resolve().with_suffix("")
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        output_of([*NVCC, *(["--use_fast_math"] if source.stem.endswith(FAST) else []), source, "-o", program])
    return program


def record(source: Path) -> None:
    source.with_suffix(".expected").write_text(output_of([build(source)]))


def hashes_in(output: str) -> dict[str, list[str]]:
    return {name: hashes[:3] for name, *hashes in map(str.split, output.splitlines())}


def verdict(expected: list[str], actual: list[str] | None) -> str:
    if actual is None:
        return "did not run"
    if actual == expected:
        return "match"
    if actual[2] == expected[2]:
        return "differ only in the bits of a NaN"
    return "differ on edge inputs" if actual[0] == expected[0] else "differ on ordinary inputs"


def compare(sources: Sequence[Path], ptxemu: str) -> bool:
    for_each(record, [source for source in sources if not source.with_suffix(".expected").exists()])
    for_each(build, sources)
    totals: Counter[str] = Counter()
    for source in sources:
        actual = hashes_in(output_of([ptxemu, "run", "--check", "none", "--", build(source)]))
        for name, expected in hashes_in(source.with_suffix(".expected").read_text()).items():
            outcome = verdict(expected, actual.get(name))
            totals[outcome] += 1
            if outcome != "match":
                print(f"{source.name} {name}: results {outcome}", flush=True)
    print(f"{totals.total()} kernels: " + ", ".join(f"{count} {what}" for what, count in totals.most_common()))
    return set(totals) == {"match"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        result = commands.add_parser(name, help=summary, description=summary)
        result.add_argument("folder", type=Path)
        return result

    generating = command("generate", "write programs; every second one is built with --use_fast_math")
    generating.add_argument("--seed", type=int, default=0, help="of the first kernel; the next has the next")
    generating.add_argument("--count", type=int, default=1000, help="of kernels")
    generating.add_argument("--types", nargs="+", choices=DIALECTS, default=["float", "double"])
    generating.add_argument("--math-library", action="store_true", help="add a call of every math function")
    command("record", "build the programs, and save what a GPU prints")
    comparing = command("compare", "name the kernels that differ under ptxemu; records what has no recording")
    comparing.add_argument("--ptxemu", default="ptxemu", help="the program to test")
    arguments = parser.parse_args()
    if arguments.command == "generate" and min(arguments.seed, arguments.count) < 0:
        parser.error("--seed and --count cannot be negative")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    try:
        if arguments.command == "generate":
            seeds = range(arguments.seed, arguments.seed + arguments.count)
            generate(arguments.folder, seeds, arguments.types, arguments.math_library)
        elif arguments.command == "record":
            for_each(record, sources_in(arguments.folder))
        elif not compare(sources_in(arguments.folder), arguments.ptxemu):
            return 1
    except (Failure, OSError) as failure:
        print(f"fuzz.py: {failure}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
