"""Asks ptxemu the questions that an H100 was asked. See README.md."""

import re
from collections import Counter
from pathlib import Path

from commands import PTXEMU, Case, main, nvcc, ptxemu

HERE = Path(__file__).resolve().parent


def answers(text: str) -> Counter[str]:
    """In no order, since a kernel's text comes when it comes, and whatever the source's layout."""
    return Counter(re.sub(r"([({]) ", r"\1", line) for line in text.splitlines())


def known_differences(name: str) -> list[str]:
    lines = (HERE / "differences.txt").read_text().splitlines()
    return [line.removeprefix(f"{name} ") for line in lines if line.startswith(f"{name} ")]


class Answers(Case):
    maxDiff = None

    def check(self, name: str, *, is_whole: bool = True) -> None:
        program = nvcc(HERE / f"{name}.cu", name, "-w", "-lcuda", f"-L{PTXEMU.parent.parent}/lib/driver")
        given = answers(ptxemu("run", "--", program).stdout)
        recorded = answers((HERE / f"{name}.h100").read_text())
        wrong = (recorded - given) + (given - recorded if is_whole else Counter())
        differing = {line.rpartition(": ")[0] for line in wrong}
        self.assertEqual(sorted(differing), sorted(known_differences(name)), given - recorded)

    def test_arguments(self) -> None:
        self.check("arguments")

    def test_driver(self) -> None:
        self.check("driver")

    def test_faults(self) -> None:
        self.check("faults", is_whole=False)

    def test_runtime(self) -> None:
        self.check("runtime", is_whole=False)

    def test_settings(self) -> None:
        self.check("settings")

    def test_states(self) -> None:
        self.check("states")


if __name__ == "__main__":
    main()
