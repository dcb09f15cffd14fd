"""Holds each case in cases/ to its markers. See README.md."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Place = tuple[str, int]

HERE = Path(__file__).resolve().parent
SEEDS = ("0", "1", "2")


@dataclass
class Case:
    file: str
    first_line: int
    text: str

    @property
    def name(self) -> str:
        return str(re.findall(r"^CASE\((\w+)", self.text, re.MULTILINE)[0])

    @property
    def kind(self) -> str:
        return self.headers("expect")[0]

    def headers(self, name: str) -> list[str]:
        return re.findall(rf"^// {name}: (.*)$", self.text, re.MULTILINE)

    def marked(self, marker: str) -> set[Place]:
        lines = enumerate(self.text.splitlines(), self.first_line)
        return {(self.file, number) for number, line in lines if marker in line}


def read_cases() -> list[Case]:
    cases = []
    for path in sorted((HERE / "cases").glob("*.cuh")):
        line = 1
        for text in re.split(r"^(?=// expect: )", path.read_text(), flags=re.MULTILINE):
            if text.startswith("// expect: "):
                cases.append(Case(path.name, line, text))
            line += text.count("\n")
    return cases


def place(location: Json) -> Place:
    return Path(location.get("file", "")).name, location.get("line", 0)


@dataclass
class Outcome:
    status: int
    output: str
    errors: str
    findings: list[Json]


class CasesTest(unittest.TestCase):
    ptxemu: str
    optimised: str
    unoptimised: str
    cases = read_cases()

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def command(self, *words: str | Path) -> "subprocess.CompletedProcess[str]":
        return subprocess.run([self.ptxemu, *words], capture_output=True, text=True, timeout=120, check=False)

    def run_case(self, binary: str, *arguments: str, seed: str = "0", checks: str = "all") -> Outcome:
        report = self.folder / "report.json"
        options = ["--check", checks, "--schedule-seed", seed, "--report", str(report)]
        result = self.command("run", *options, "--", binary, *arguments)
        findings = json.loads(report.read_text())["findings"]
        return Outcome(result.returncode, result.stdout, result.stderr, findings)

    def expect_fault(self, case: Case, outcome: Outcome, in_usual_order: bool) -> None:
        self.assertTrue(outcome.findings, "missed")
        first = outcome.findings[0]
        self.assertEqual(first["kind"], case.kind, outcome.errors)
        faults, causes = case.marked("// FAULT"), case.marked("// CAUSE")
        location, related = place(first["location"]), {place(note) for note in first["related"]}
        # The compiler may lay out a race's two lines in either order.
        if case.kind == "race" and location in causes:
            faults, causes = causes, faults
        self.assertIn(location, faults, outcome.errors)
        self.assertTrue(not causes or causes & related, outcome.errors)
        for text in case.headers("says") if in_usual_order else []:
            self.assertIn(text, outcome.errors)
        for count in case.headers("findings"):
            self.assertEqual(len(outcome.findings), int(count), outcome.errors)

    def check_case(self, case: Case, binary: str, seeds: tuple[str, ...]) -> None:
        if case.marked("// waits for the host") and "TSAN_OPTIONS" in os.environ:
            self.skipTest("ThreadSanitizer has a thread that never rests")
        outputs = set()
        for seed in seeds:
            if case.kind != "none" and (seed == "0" or not case.marked("// usual order only")):
                self.expect_fault(case, self.run_case(binary, case.name, seed=seed), seed == "0")
            outcome = self.run_case(binary, case.name, "fixed", seed=seed)
            warnings = case.headers("warns")
            severities = [each["severity"] for each in outcome.findings]
            self.assertEqual(outcome.status, 0, outcome.errors)
            self.assertLessEqual(set(severities), {"warning"} if warnings else set(), outcome.errors)
            for text in warnings if binary == self.optimised else []:
                self.assertIn(text, outcome.errors)
            outputs.add(outcome.output)
        if case.kind != "none":
            self.expect_fault(case, self.run_case(binary, case.name, checks="default"), True)
        self.assertEqual(self.run_case(binary, case.name, "fixed", checks="default").findings, [])
        if case.headers("order") in ([], ["none"]):
            self.assertEqual(len(outputs), 1, "a correct kernel gives one result in every order")

    def test_optimised(self) -> None:
        for case in self.cases:
            with self.subTest(case.name):
                self.check_case(case, self.optimised, SEEDS)

    def test_unoptimised(self) -> None:
        for case in self.cases:
            if not case.marked("// optimised only"):
                with self.subTest(case.name):
                    self.check_case(case, self.unoptimised, SEEDS[:1])

    def test_each_barrier_is_missed(self) -> None:
        removals = [(case.name, line) for case in self.cases for _, line in case.marked("BARRIER;")]
        self.assertGreaterEqual(len({name for name, _ in removals}), 5)
        for name, line in removals:
            for seed in SEEDS:
                with self.subTest(name, line=line, seed=seed):
                    outcome = self.run_case(self.optimised, name, str(line), seed=seed)
                    self.assertEqual(
                        [each["kind"] for each in outcome.findings[:1]], ["race"], outcome.errors
                    )

    def test_which_checks_are_on(self) -> None:
        for name, checks, kinds in (
            ("lucky_broadcast", "fast", []),
            ("lucky_broadcast", "race", ["race"]),
            ("barrier_in_branch", "default", ["barrier"]),
            ("barrier_in_branch", "none", []),
            ("shuffle_waits_for_lanes_at_barrier", "none", ["barrier"]),
        ):
            with self.subTest(name, checks=checks):
                findings = self.run_case(self.optimised, name, checks=checks).findings
                self.assertEqual([each["kind"] for each in findings], kinds)

    def test_a_seed_repeats(self) -> None:
        first, again, other = (self.run_case(self.optimised, "float_sum", seed=seed).output for seed in "556")
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_schedules(self) -> None:
        for case in self.cases:
            for kind in case.headers("order"):
                with self.subTest(case.name):
                    capture = self.folder / case.name
                    self.command("run", "--capture", capture, "--", self.optimised, case.name)
                    result = self.command("replay", capture, "--schedules", "12", "--json")
                    verdict = json.loads(result.stdout)["launches"][0]["schedules"]
                    self.assertEqual(verdict["order_dependent"], kind != "none")
                    causes = [(each["kind"], place(each["location"])) for each in verdict["causes"]]
                    self.assertEqual(causes, [(kind, line) for line in case.marked("// ORDER")])
                    text = self.command("replay", capture, "--schedules", "12").stdout
                    self.assertIn("the same result" if kind == "none" else "depends on the order", text)


if __name__ == "__main__":
    CasesTest.ptxemu, CasesTest.optimised, CasesTest.unoptimised = sys.argv[1:4]
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]])
