"""Asks the stand-ins the questions that NVIDIA's libraries were asked on an H100. See README.md."""

import re
from itertools import zip_longest
from pathlib import Path

from commands import PTXEMU, Case, agree, main, nvcc, ptxemu

HERE = Path(__file__).resolve().parent
STAND_INS = PTXEMU.parent.parent / "lib" / "stand-ins"


def by_question(text: str) -> dict[str, list[str]]:
    questions: dict[str, list[str]] = {}
    for line in text.splitlines():
        questions.setdefault(" ".join(re.findall(r"^\S+|(?<= )(?:odd|gives)(?= )", line)), []).append(line)
    return questions


def differences(name: str, text: str) -> dict[str, str]:
    recorded, given = by_question((HERE / f"{name}.h100").read_text()), by_question(text)
    return {
        question: f"H100:   {wanted}\nptxemu: {got}"
        for question in recorded | given
        for wanted, got in zip_longest(recorded.get(question, []), given.get(question, []), fillvalue="")
        if not agree(wanted, got)
    }


class Recordings(Case):
    maxDiff = None

    def check(self, name: str, *libraries: str) -> None:
        flags = ["-std=c++20", "-w", "-x=c++", f"-L{STAND_INS}", *(f"-l{library}" for library in libraries)]
        program = nvcc(HERE / f"{name}.cu", name, *flags, "-Xlinker=--allow-shlib-undefined")
        result = ptxemu("run", "--check", "all", "--", program)
        found = differences(name, result.stdout)
        lines = (HERE / "differences.txt").read_text().splitlines()
        known = [line.removeprefix(f"{name} ") for line in lines if line.startswith(f"{name} ")]
        self.assertEqual(sorted(found), sorted(known), "\n".join(found.values()))

    def test_blas(self) -> None:
        self.check("blas", "cublas")

    def test_blas_mixed(self) -> None:
        self.check("blas_mixed", "cublas")

    def test_blas_lt(self) -> None:
        self.check("blas_lt", "cublasLt", "cublas")

    def test_fft(self) -> None:
        self.check("fft", "cufft")

    def test_management(self) -> None:
        self.check("management", "nvidia-ml")

    def test_random(self) -> None:
        self.check("random", "curand")

    def test_solver(self) -> None:
        self.check("solver", "cusolver")

    def test_sparse(self) -> None:
        self.check("sparse", "cusparse")


if __name__ == "__main__":
    main()
