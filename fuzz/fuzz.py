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
FAST = "-fast"  # a program whose name ends so is built with --use_fast_math
FIXED_PROGRAMS = {"math": "math_library.cu", f"math{FAST}": "math_library.cu", "rules": "rules.cu"}


class Failure(Exception):
    """Something that stops the fuzzer, in words for its user."""


def output_of(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Failure(f"{' '.join(map(str, command))} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def for_each(work: Callable[[Path], str], sources: Sequence[Path]) -> list[str]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, sources))


def generate(folder: Path, seeds: range, types: Sequence[str], fixed: bool) -> None:
    programs = {name: f"#include <{file}>\n" for name, file in FIXED_PROGRAMS.items() if fixed}
    size = max(1, min(KERNELS_PER_PROGRAM, len(seeds) // 2))
    for index, start in enumerate(range(0, len(seeds), size)):
        part = seeds[start : start + size]
        programs[f"k{part.start}{FAST if index % 2 else ''}"] = write_program(part, types)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in programs.items():
        source = folder / f"{name}.cu"
        if not source.exists() or source.read_text() != text:
            source.write_text(text)
            source.with_suffix(".expected").unlink(missing_ok=True)


class Batch:
    """The programs in one folder."""

    def __init__(self, folder: Path, nvcc: str, recordings: Path | None) -> None:
        self.sources = sorted(folder.resolve().glob("*.cu"))
        if not self.sources:
            raise Failure(f"{folder} holds no programs; make some with `fuzz.py generate`")
        self.nvcc = nvcc
        self.recordings = recordings or folder

    def build(self, source: Path, target: str) -> Path:
        program = source.with_suffix(f".{target}")
        inputs = [source, HERE / "harness.h", *HERE.glob("*.cu")]
        if not program.exists() or program.stat().st_mtime < max(path.stat().st_mtime for path in inputs):
            flags = ["--use_fast_math"] if source.stem.endswith(FAST) else []
            flags += ["-arch=compute_90", f"-code={target}", "-lineinfo", "-w", f"-I{HERE}"]
            output_of([self.nvcc, *flags, source, "-o", program])
        return program

    def recording_of(self, source: Path) -> Path:
        return self.recordings / f"{source.stem}.expected"

    def record(self, source: Path) -> str:
        """Runs ptxas's code on a GPU. The program holds no PTX, so the driver cannot compile its own."""
        output = output_of([self.build(source, "sm_90")])
        self.recording_of(source).write_text(output)
        return output

    def expected(self, source: Path) -> str:
        recording = self.recording_of(source)
        return recording.read_text() if recording.exists() else self.record(source)

    def emulate(self, source: Path, ptxemu: str, engine: str) -> str:
        program = self.build(source, "compute_90")
        return output_of([ptxemu, "run", "--check", "none", "--engine", engine, "--", program])


def hashes_in(output: str) -> dict[str, list[str]]:
    return {name: hashes[:3] for name, *hashes in map(str.split, output.splitlines())}


def verdict(expected: list[str], actual: list[str] | None) -> str:
    if actual is None:
        return "absent"
    if actual == expected:
        return "equal"
    if actual[2] == expected[2]:
        return "different only in the bits of a NaN"
    return "different on edge inputs" if actual[0] == expected[0] else "different on ordinary inputs"


def compare(batch: Batch, ptxemu: str, engine: str) -> bool:
    recorded = for_each(batch.expected, batch.sources)
    emulated = for_each(lambda source: batch.emulate(source, ptxemu, engine), batch.sources)
    totals: Counter[str] = Counter()
    for source, recording, emulation in zip(batch.sources, recorded, emulated, strict=True):
        actual = hashes_in(emulation)
        for name, expected in hashes_in(recording).items():
            outcome = verdict(expected, actual.get(name))
            totals[outcome] += 1
            if outcome != "equal":
                print(f"{source.name} {name}: {outcome}")
    print(
        f"{totals.total()} kernels: " + ", ".join(f"{count} {what}" for what, count in totals.most_common())
    )
    return set(totals) == {"equal"}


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
    generating.add_argument("--fixed", action="store_true", help="add math_library.cu and rules.cu")
    recording = command("record", "build the programs, and save what a GPU prints")
    comparing = command("compare", "name the kernels that differ; use a GPU for what has no recording")
    comparing.add_argument("--ptxemu", default="ptxemu", help="the program to test")
    comparing.add_argument("--engine", default="auto", help="passed on to it")
    for running in (recording, comparing):
        running.add_argument("--nvcc", default="nvcc")
        running.add_argument("--recordings", type=Path, help="where they are kept, if not in the folder")
    arguments = parser.parse_args()
    if arguments.command == "generate" and min(arguments.seed, arguments.count) < 0:
        parser.error("--seed and --count cannot be negative")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    try:
        if arguments.command == "generate":
            seeds = range(arguments.seed, arguments.seed + arguments.count)
            generate(arguments.folder, seeds, arguments.types, arguments.fixed)
            return 0
        batch = Batch(arguments.folder, arguments.nvcc, arguments.recordings)
        if arguments.command == "record":
            for_each(batch.record, batch.sources)
            return 0
        return 0 if compare(batch, arguments.ptxemu, arguments.engine) else 1
    except (Failure, OSError) as failure:
        print(f"fuzz.py: {failure}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
