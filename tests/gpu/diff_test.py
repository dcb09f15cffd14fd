#!/usr/bin/env python3
"""Tests `ptxemu diff` without a GPU: on recordings from an H100, and with our own driver standing in for one."""

import json
import shutil
from pathlib import Path

import harness
from commands import PTXEMU, WORK, main
from harness import CASES, LINES, NO_GPU, RECORDED, Case, compiled

OWN_DRIVER = PTXEMU.parent.parent / "lib" / "driver" / "libcuda.so.1"


def copy_of(name: str, recording: str) -> Path:
    return Path(shutil.copytree(RECORDED / recording, WORK / name))


class RecordedCases(harness.CasesAgainstAGpu):
    variables = NO_GPU
    capture = RECORDED / "cases"


class Recordings(Case):
    variables = NO_GPU
    options = RECORDED / "options"

    def test_a_workload_has_the_h100s_bits(self) -> None:
        output = self.ptxemu(0, "diff", self.options).stdout
        self.assertIn("launch 0, price: same (1 buffer, 1200 bytes)", output)
        self.assertIn("1 launch the same, against a recording from NVIDIA H100", output)

    def test_text_names_the_instruction_and_shows_the_captured_source(self) -> None:
        output = self.ptxemu(1, "diff", self.options, "--fusion", "off").stdout
        self.assertRegex(output, r"argument 3 \(1200 bytes\): \d+ of 300 f32 elements differ")
        self.assertRegex(
            output, r"options.cu:\d+: the first instruction that disagrees\n +\d+ \| .*(logf|erfcf)"
        )
        self.assertRegex(output, r"ptx: (add|sub)\.f32")
        self.assertIn("cause: ptxas's optimisation", output)

    def test_the_tolerance_is_inclusive(self) -> None:
        words = (self.options, "--fusion", "off")
        exact = self.launches(1, *words)[0]["buffers"][0]
        worst = exact["worst"]["ulp"]
        lenient = self.launches(0, *words, "--ulp", worst)[0]["buffers"][0]
        self.assertEqual((lenient["differing"], lenient["tolerated"]), (0, exact["differing"]))
        strict = self.launches(1, *words, "--ulp", worst - 1)[0]["buffers"][0]
        self.assertEqual(strict["first"][0]["ulp"], worst)

    def test_says_what_was_not_recorded(self) -> None:
        (launch,) = self.launches(1, self.options, "--fusion", "off", "--block", "1")
        self.assertIn("no GPU", launch["no_divergence"])

    def test_a_kernel_captured_beside_cublas_replays_with_the_devices_bits(self) -> None:
        (launch,) = json.loads(self.ptxemu(0, "replay", RECORDED / "cublas", "--json").stdout)["launches"]
        self.assertTrue(launch["matches_capture"])
        self.assertEqual(self.launches(0, RECORDED / "cublas")[0]["buffers"][0]["elements"], 1024)

    def test_no_gpu_and_no_recording(self) -> None:
        capture = copy_of("bare", "options")
        (capture / "device-0.attachment").unlink()
        self.assertRegex(self.ptxemu(2, "diff", capture).stderr, "no GPU.*no recording")

    def test_a_launch_that_was_not_recorded_is_not_called_the_same(self) -> None:
        capture = copy_of("partial", "cases")
        (capture / "device-0.attachment").unlink()
        results = [launch["result"] for launch in self.launches(2, capture, "--launch", "0-1")]
        self.assertEqual(results, ["not-compared", "same"])

    def test_a_damaged_recording(self) -> None:
        recording = copy_of("damaged", "options") / "device-0.attachment"
        whole = recording.read_bytes()
        for broken in (whole[:200], whole[:200] + b"x" * 50 + whole[250:], b""):
            recording.write_bytes(broken)
            self.assertEqual(self.launches(2, recording.parent)[0]["result"], "not-compared")

    def test_what_needs_a_gpu_says_so_and_changes_nothing(self) -> None:
        capture = copy_of("kept", "options")
        for words in (
            ("diff", capture, "--record"),
            ("diff", "--", "true"),
            ("replay", capture, "--on", "device", "--check", "nan"),
            ("run", "--on", "device", "--capture", capture, "--", "true"),
        ):
            # The loader's path may lead to our own driver, which is no GPU.
            result = self.ptxemu(2, *words, LD_LIBRARY_PATH=str(OWN_DRIVER.parent))
            self.assertIn("there is no GPU", result.stderr)
        self.ptxemu(0, "diff", capture)

    def test_bad_usage(self) -> None:
        for words, complaint in (
            (("diff",), "expected ptxemu diff CAPTURE"),
            (("diff", self.options, "--", "true"), "expected ptxemu diff CAPTURE"),
            (("diff", self.options, "--ulp", "-1"), "--ulp"),
            (("diff", "--record", "--", "true"), "--capture DIR"),
            (("run", "--on", "device", "--", "true"), "--capture DIR"),
            (("run", "--on", "device", "--capture", "x", "--fill", "nan", "--", "true"), "--fill"),
            (("replay", self.options, "--on", "device", "--check", "race"), "--check nan"),
        ):
            self.assertIn(complaint, self.ptxemu(2, *words).stderr)


class OwnDriver(Case):
    """The instrumentation runs for real here, though on the emulator."""

    variables = {"PTXEMU_LIBCUDA": str(OWN_DRIVER), "PTXEMU_OPTIONS": "--check none"}

    def test_pointers_survive_the_trip(self) -> None:
        launches = self.launches(0, RECORDED / "cases", "--kernel", "same::")
        self.assertTrue(all("own driver" in launch["device"] for launch in launches))

    def test_records_a_program_and_reads_it_back(self) -> None:
        words = ("--kernel", "after_a_call", "--fusion", "off")
        live = self.launches(1, *words, "--record", "--capture", "own", "--", compiled(CASES))
        self.assert_blames(live[0], live[0]["cause"], LINES["AFTER_A_CALL"], "^(add|sub)")
        self.assertEqual(self.launches(1, "own", *words, PTXEMU_LIBCUDA="/missing"), live)

    def test_a_device_that_rounds_otherwise_is_a_gap_in_the_model(self) -> None:
        line = LINES["BORN"]
        options = f"--check none --override cases.cu:{line}=rz"
        (launch,) = self.launches(1, RECORDED / "cases", "--kernel", "born", PTXEMU_OPTIONS=options)
        self.assert_blames(launch, "model-gap", line, "^sqrt")

    def test_finds_the_first_nan(self) -> None:
        self.assert_finds_the_nan(RECORDED / "cases")


if __name__ == "__main__":
    main()
