"""Triton's PTX against an H100's bits and against NumPy, through `ptxemu launch`.

With PTXEMU_RECORD=1, on a machine with a GPU, it writes h100.txt anew, if `ptxemu diff` agrees.
"""

import hashlib
import os
import sys
from pathlib import Path
from typing import Any

import commands
import numpy as np
from cases import CASES, TARGETS, Array, Case, Output
from commands import PTXEMU, WORK, answer, execute

HERE = Path(__file__).resolve().parent
RECORDING = HERE / "h100.txt"
TYPES = {"float16": "f16", "float32": "f32"}


def launch(name: str, target: str, case: Case, *options: str) -> tuple[list[Any], list[Array]]:
    """The findings and the outputs."""
    words = []
    outputs = []
    for parameter, value in case.arguments.items():
        file = WORK / f"{parameter}.npy"
        if isinstance(value, Output):
            words.append(f"out:{TYPES[value.dtype]}{list(value.shape)}:{file}".replace(", ", ","))
            outputs.append(file)
        elif isinstance(value, np.ndarray):
            np.save(file, value)
            words.append(str(file))
        else:
            words.append(f"{'s32' if isinstance(value, int) else 'f32'}:{value}")
    ptx = HERE / f"{name}.{target}.ptx"
    shared = ptx.read_text().split("\n")[0].split()[-2:]
    grid = ",".join(map(str, case.grid))
    result = answer("launch", ptx, "--grid-dim", grid, *shared, *options, "--", *words, "null", "null")
    return result["findings"], [np.load(file) for file in outputs]


def digest(outputs: list[Array]) -> str:
    return hashlib.sha256(b"".join(output.tobytes() for output in outputs)).hexdigest()[:32]


def line_of(text: str) -> int:
    lines = (HERE / "kernels.py").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def changed(case: Case, **arguments: Any) -> Case:
    return Case(case.grid, case.arguments | arguments, case.constants, case.reference, case.tolerance)


class Kernels(commands.Case):
    def test_give_the_devices_bits_and_no_finding(self) -> None:
        recorded = dict(line.split() for line in RECORDING.read_text().splitlines())
        for name, case in CASES.items():
            given = [value for value in case.arguments.values() if not isinstance(value, Output)]
            expected = case.reference(*(np.float64(x) if isinstance(x, np.ndarray) else x for x in given))
            for target in TARGETS:
                with self.subTest(kernel=name, target=target):
                    findings, outputs = launch(name, target, case, "--check", "all")
                    self.assertEqual(findings, [])
                    for output, wanted in zip(outputs, expected, strict=True):
                        np.testing.assert_allclose(output, wanted, rtol=0, atol=case.tolerance)
                    self.assertEqual(digest(outputs), recorded[f"{name}.{target}"])

    def test_a_masked_infinity_is_blamed_on_the_dot(self) -> None:
        values = np.array(CASES["attention"].arguments["v"])
        values[0, 40, 3] = np.inf
        for target in TARGETS:
            with self.subTest(target=target):
                findings, _ = launch("attention", target, changed(CASES["attention"], v=values))
                self.assertEqual(findings[0]["kind"], "nan")
                self.assertEqual(findings[0]["location"]["line"], line_of("mixed = tl.dot"))
                self.assertIn("0 * inf, in D[0][3] of a matrix product", findings[0]["message"])

    def test_unwritten_rows_are_named(self) -> None:
        case = changed(CASES["matmul"], a=Output((100, 208), "float16"))
        for target in TARGETS:
            with self.subTest(target=target):
                findings, _ = launch("matmul", target, case)
                self.assertEqual(findings[0]["kind"], "uninitialized")
                self.assertEqual(findings[0]["location"]["line"], line_of("left = tl.load"))
                product = next(note for note in findings[0]["related"] if note["role"] == "product")
                self.assertEqual(product["line"], line_of("total = tl.dot"))
                self.assertIn("rows 0 to 15 of A were never written", product["message"])

    def test_tritons_own_functions_are_blamed_on_their_caller(self) -> None:
        case = changed(CASES["layer_norm"], x=np.full((24, 784), 3e38, "float32"))
        findings, _ = launch("layer_norm", "sm_90a", case)
        sums = [note for note in findings[0]["related"] if "overflows f32" in note["message"]]
        self.assertEqual((sums[0]["file"], sums[0]["line"]), ("kernels.py", line_of("centred = tl.where")))

    def test_a_row_of_no_length_is_blamed_on_its_subtraction(self) -> None:
        np.save(WORK / "scores", np.ones((3, 128), "f4"))
        np.save(WORK / "lengths", np.int32([128, 0, 5]))
        words = "--grid-dim 3 --shared-bytes 16 -- scores.npy lengths.npy out:f32[3,128]:out.npy null null"
        result = execute(PTXEMU, "launch", HERE / "padded.ptx", *words.split())
        self.assert_says(result, 1, "padded.py:13:20: error: NaN is born: inf - inf", "block (1,0,0)")


def record() -> None:
    lines = []
    for name, case in CASES.items():
        for target in TARGETS:
            capture = f"{name}.{target}"
            _, outputs = launch(name, target, case, "--capture", capture)
            compared = execute(PTXEMU, "diff", capture)
            if compared.returncode != 0:
                sys.exit(compared.stdout + compared.stderr)
            lines.append(f"{capture} {digest(outputs)}\n")
    RECORDING.write_text("".join(lines))


if __name__ == "__main__":
    record() if os.environ.get("PTXEMU_RECORD") else commands.main()
