#!/usr/bin/env python3
"""The tests that need a real GPU: `make test-gpu`. With RECORD=1 they also renew recorded/."""

import json
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import harness
from commands import PTXEMU, WORK, execute, main
from harness import CASES, HERE, LINES, NO_GPU, RECORDED, Case, compiled

WORKLOADS = sorted((HERE.parent.parent / "bench" / "workloads").glob("*.cu"))
OPTIONS = next(source for source in WORKLOADS if source.stem == "options")


def keep(name: str) -> None:
    if os.environ.get("RECORD"):
        shutil.rmtree(RECORDED / name, ignore_errors=True)
        shutil.copytree(WORK / name, RECORDED / name)


class Workloads(Case):
    def test_no_workload_differs(self) -> None:
        self.assertEqual(len(WORKLOADS), 20)
        with ThreadPoolExecutor() as pool:
            results = pool.map(lambda source: self.launches(0, "--", compiled(source, "-O2")), WORKLOADS)
            for source, launches in zip(WORKLOADS, results, strict=True):
                self.assertTrue(all(launch["buffers"] for launch in launches), source)

    def test_names_a_fused_sum_in_options(self) -> None:
        program = compiled(OPTIONS, "-O2")
        (launch,) = self.launches(1, "--fusion", "off", "--", program)
        found = launch["divergence"]
        self.assertEqual(launch["cause"], "ptxas-optimization")
        self.assertTrue(found["output_unchanged"] and found["every_result_logged"])
        # It is a sum, and one of its operands is the product that was named.
        product = re.findall(r"%\w+", found["product"]["ptx"]["instruction"])[0]
        self.assertRegex(found["location"]["ptx"]["instruction"], rf"^(add|sub)\.f32 .*{product}\b")

        self.ptxemu(1, "diff", "--fusion", "off", "--record", "--capture", "options", "--", program, 300)
        keep("options")


class Cases(harness.CasesAgainstAGpu):
    capture = WORK / "cases"

    @classmethod
    def setUpClass(cls) -> None:
        execute(PTXEMU, "diff", "--capture", "cases", "--record", "--fusion", "off", "--", compiled(CASES))
        keep("cases")

    def test_other_builds_agree(self) -> None:
        for flag in ("-G", "--fmad=false", "--use_fast_math"):
            with self.subTest(flag):
                self.launches(0, "--kernel", "same::|fused::", "--", compiled(CASES, flag))

    def test_an_unoptimised_build_is_instrumented_too(self) -> None:
        (launch,) = self.launches(1, "--kernel", "unwritten", "--", compiled(CASES, "-G"))
        self.assert_blames(launch, "unwritten-memory", LINES["UNWRITTEN"], "^ld")

    def test_a_hang_is_a_result(self) -> None:
        (launch,) = self.launches(1, "--timeout", 1, "--", compiled(CASES), "slow")
        self.assertEqual(launch["device_fault"], "hang")

    def test_finds_the_first_nan_on_the_device(self) -> None:
        self.assert_finds_the_nan(self.capture)


class OnDevice(Case):
    def test_a_kernel_beside_cublas_replays_offline(self) -> None:
        program = compiled(HERE / "with_cublas.cu", "-lcublas")
        result = self.ptxemu(
            0, "run", "--on", "device", "--capture", "cublas", "--kernel", "activate", "--", program
        )
        self.assertEqual(result.stdout, execute(program).stdout)
        keep("cublas")
        (launch,) = json.loads(self.ptxemu(0, "replay", "cublas", "--json", **NO_GPU).stdout)["launches"]
        self.assertTrue(launch["matches_capture"])
        self.assertGreater(launch["launch"], 0)
        self.launches(0, "cublas")

    def test_every_kind_of_memory_and_launch_is_captured(self) -> None:
        self.ptxemu(
            0, "run", "--on", "device", "--capture", "all", "--kernel", "same::", "--", compiled(CASES)
        )
        self.assertEqual(len(self.launches(0, "all", **NO_GPU)), 8)
        self.assertEqual(len(self.launches(0, "all")), 8)


if __name__ == "__main__":
    if "no GPU" in (probe := execute(PTXEMU, "diff", "--", "true")).stderr:
        sys.exit(probe.stderr)
    main()
