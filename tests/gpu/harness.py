"""What the tests of `ptxemu diff` share, with a GPU and without."""

import functools
import json
import shutil
from pathlib import Path
from typing import Any, ClassVar

import commands
from commands import NVCC, PTXEMU, WORK, Finished, execute, marked_lines

HERE = Path(__file__).resolve().parent
RECORDED = HERE / "recorded"
CASES = HERE / "cases.cu"
LINES = marked_lines(CASES)
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}

Json = dict[str, Any]


@functools.cache
def compiled(source: Path, *flags: str) -> Path:
    """Builds a copy, so that a recording holds no path of the machine that made it."""
    for file in (source, *source.parent.glob("*.h")):
        shutil.copy(file, WORK)
    program = WORK / f"{source.stem}{''.join(flags)}.out"
    lines = [] if "-G" in flags else ["-lineinfo"]
    result = execute(NVCC, "-arch=sm_90", "-g", *lines, source.name, *flags, "-o", program)
    assert result.returncode == 0, result.stderr
    return program


class Case(commands.Case):
    variables: ClassVar[dict[str, str]] = {}

    def ptxemu(self, status: int, *words: object, **variables: str) -> Finished:
        result = execute(PTXEMU, *words, **(self.variables | variables))
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def launches(self, status: int, *words: object, **variables: str) -> list[Json]:
        return list(json.loads(self.ptxemu(status, "diff", "--json", *words, **variables).stdout)["launches"])

    def assert_blames(self, launch: Json, cause: str, line: int, instruction: str) -> None:
        self.assertEqual((launch["result"], launch["cause"]), ("different", cause), launch)
        self.assertIn("divergence", launch)
        place = launch["divergence"]["location"]
        self.assertEqual(place["line"], line, launch)
        self.assertRegex(place["ptx"]["instruction"], instruction)
        self.assertNotEqual(launch["divergence"]["emulator"]["bits"], launch["divergence"]["device"]["bits"])

    def assert_finds_the_nan(self, capture: Path) -> None:
        words = ("replay", capture, "--on", "device", "--check", "nan", "--json")
        (finding,) = json.loads(self.ptxemu(1, *words, "--kernel", "fused|nans").stdout)["findings"]
        self.assertEqual((finding["kind"], finding["location"]["line"]), ("nan", LINES["BORN"]))
        self.assertEqual((finding["block"], finding["thread"]), ([2, 0, 0], [9, 0, 0]))
        self.assertLess(float(finding["operands"][0]["value"]), 0)
        self.assertIn("was not seen to make one", self.ptxemu(0, *words, "--kernel", "passed_on").stderr)


class CasesAgainstAGpu(Case):
    """What diff says of cases.cu, whether the GPU is here or was recorded."""

    capture: ClassVar[Path]

    def only(self, kernel: str, *words: object) -> Json:
        (launch,) = self.launches(1, self.capture, "--kernel", kernel, *words)
        return launch

    def test_every_kind_of_memory_and_launch_agrees(self) -> None:
        launches = self.launches(0, self.capture, "--kernel", "same::|fused::|nans::")
        self.assertEqual([launch["result"] for launch in launches], ["same"] * 13)
        self.assertTrue(all(launch["buffers"] for launch in launches[:-1]))
        self.assertEqual(launches[-1]["device_fault"], "trap")

    def test_names_the_fused_sum_inside_a_call(self) -> None:
        launch = self.only("after_a_call", "--fusion", "off")
        self.assert_blames(launch, "ptxas-optimization", LINES["AFTER_A_CALL"], "^(add|sub|fma)")
        self.assertEqual(launch["divergence"]["block"], [2, 0, 0])
        self.assertTrue(launch["divergence"]["output_unchanged"])
        self.assertRegex(launch["divergence"]["product"]["ptx"]["instruction"], "^mul.f32")

    def test_learns_a_type_from_the_arithmetic(self) -> None:
        launch = self.only("untyped", "--fusion", "off")
        self.assert_blames(launch, "ptxas-optimization", LINES["UNTYPED"], "^add.f16x2")
        (buffer,) = launch["buffers"]
        self.assertEqual((buffer["type"], buffer["elements"], buffer["worst"]["ulp"]), ("f16", 512, 1))

    def test_logs_less_if_logging_changes_the_output(self) -> None:
        launch = self.only("carried", "--fusion", "off")
        self.assertEqual(launch["cause"], "ptxas-optimization")
        self.assertFalse(launch["divergence"]["every_result_logged"])
        self.assertTrue(launch["divergence"]["output_unchanged"])

    def test_blames_a_race(self) -> None:
        launch = self.only("racy")
        self.assert_blames(launch, "race", LINES["RACY"], "^ld.shared")
        self.assertEqual(launch["findings"][0]["kind"], "race")

    def test_blames_unwritten_memory(self) -> None:
        launch = self.only("unwritten")
        self.assert_blames(launch, "unwritten-memory", LINES["UNWRITTEN"], "^ld.shared")
        self.assertEqual(launch["buffers"][0]["differing"], 16)

    def test_blames_the_order_of_atomics(self) -> None:
        self.assert_blames(self.only("tickets"), "atomic-order", LINES["TICKETS"], "^atom")

    def test_blames_the_clock(self) -> None:
        self.assert_blames(self.only("timed"), "hardware-state", LINES["TIMED"], "%clock64")
