#!/usr/bin/env python3
"""Compiles one test program, runs it under ptxemu, and holds it to its markers. See README.md."""

import argparse
import difflib
import hashlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Place = tuple[str, int]

NVCC_FLAGS = ["-arch=sm_90", "-lineinfo", "-g", "-w"]
BEYOND_DEFAULT = ("leak",)
RUN_SECONDS = 300


class Mismatch(Exception):
    """The program did not do as its markers say."""


@dataclass
class Outcome:
    status: int
    output: str
    errors: str
    findings: list[Json]


class Program:
    def __init__(self, source: Path) -> None:
        self.source = source.resolve()
        self.text = source.read_text()

    def headers(self, name: str) -> list[str]:
        return re.findall(rf"^// {name}: (.*)$", self.text, re.MULTILINE)

    def header(self, name: str, default: str = "") -> str:
        return " ".join(self.headers(name)) or default

    def marked(self, marker: str) -> set[Place]:
        lines = enumerate(self.text.splitlines(), 1)
        return {(self.source.name, number) for number, line in lines if line.endswith(f"// {marker}")}

    def build(self, nvcc: Path, cache: Path, *extra: str) -> Path:
        """Compiles once for each compiler, content and set of flags."""
        command = [str(nvcc), *NVCC_FLAGS, *shlex.split(self.header("nvcc")), *extra, str(self.source)]
        inputs = [path.read_bytes() for path in sorted(self.source.parent.glob("*.h"))]
        key = hashlib.sha256(repr((command, nvcc.stat().st_mtime, self.text, inputs)).encode()).hexdigest()
        binary = cache / f"{self.source.stem}-{key[:16]}"
        if not binary.exists():
            cache.mkdir(parents=True, exist_ok=True)
            partial = binary.with_suffix(".partial")
            subprocess.run([*command, "-o", str(partial)], check=True)
            partial.rename(binary)
        return binary

    def run(self, ptxemu: Path, binary: Path, how: str) -> Outcome:
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder) / "report.json"
            options = [*how.split(), *shlex.split(self.header("ptxemu")), "--report", str(report)]
            result = subprocess.run(
                [str(ptxemu), "run", *options, "--", str(binary)],
                capture_output=True,
                text=True,
                errors="replace",
                timeout=RUN_SECONDS,
                check=False,
            )
            sys.stderr.write(result.stderr)
            if not report.exists():
                raise Mismatch("there is no report")
            return Outcome(
                result.returncode, result.stdout, result.stderr, json.loads(report.read_text())["findings"]
            )


def place_of(location: Json) -> Place:
    return Path(location.get("file", "")).name, location.get("line", 0)


def describe(finding: Json) -> str:
    return "{} at {}:{}".format(finding["kind"], *place_of(finding["location"]))


def is_refusal(finding: Json) -> bool:
    return (finding["kind"], finding["severity"]) == ("api-error", "warning")


def expect_clean(outcome: Outcome) -> None:
    if outcome.findings:
        raise Mismatch(f"false alarm: {describe(outcome.findings[0])}")
    if outcome.status != 0:
        raise Mismatch(f"exit status {outcome.status}, after this output:\n{outcome.output}")


def expect_finding(program: Program, outcome: Outcome, kind: str) -> None:
    if not outcome.findings:
        raise Mismatch(f"expected {kind}, and nothing was found")
    first = outcome.findings[0]
    if first["kind"] != kind or place_of(first["location"]) not in program.marked("FAULT"):
        raise Mismatch(f"expected {kind} at the FAULT line, not {describe(first)}")
    causes = program.marked("CAUSE")
    if causes and not causes & {place_of(related) for related in first["related"]}:
        raise Mismatch("no related place is a CAUSE line")
    count = program.header("findings")
    if count and len(outcome.findings) != int(count):
        raise Mismatch(f"expected {count} findings, not {len(outcome.findings)}")


def expect_text(program: Program, outcome: Outcome) -> None:
    for text in program.headers("says"):
        if text not in outcome.errors:
            raise Mismatch(f"standard error does not say: {text}")
    expected = program.source.with_suffix(".expected")
    if expected.exists() and expected.read_text() != outcome.output:
        lines = expected.read_text().splitlines(keepends=True), outcome.output.splitlines(keepends=True)
        raise Mismatch(
            "the output differs:\n" + "".join(difflib.unified_diff(*lines, expected.name, "output"))
        )


def check(program: Program, ptxemu: Path, nvcc: Path, cache: Path) -> None:
    kind = program.header("expect", "none")
    binary = program.build(nvcc, cache)
    for how in ["--check all"] + ([] if kind in BEYOND_DEFAULT else ["--engine jit", ""]):
        print(f"With {how or 'the default options'}:", file=sys.stderr)
        outcome = program.run(ptxemu, binary, how)
        if program.header("refusals") == "deliberate":
            outcome.findings = [each for each in outcome.findings if not is_refusal(each)]
        if kind == "none":
            expect_clean(outcome)
        else:
            expect_finding(program, outcome, kind)
        expect_text(program, outcome)
    if "FIXED" in program.text:
        fixed = program.build(nvcc, cache, "-DFIXED")
        for how in "--check all", "":
            print(f"With -DFIXED and {how or 'the default options'}:", file=sys.stderr)
            expect_clean(program.run(ptxemu, fixed, how))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ptxemu", type=Path, required=True)
    parser.add_argument("--nvcc", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True, help="where compiled programs are kept")
    parser.add_argument("source", type=Path)
    arguments = parser.parse_args()
    try:
        check(Program(arguments.source), arguments.ptxemu, arguments.nvcc, arguments.cache)
    except (Mismatch, subprocess.SubprocessError) as problem:
        print(f"{arguments.source}: {problem}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
