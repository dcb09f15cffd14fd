#!/usr/bin/env python3
"""Tests what ptxemu takes from a build: which PTX, and the registers and stack of its machine code."""

import functools
import json
import re
from pathlib import Path
from typing import Any

from commands import NVCC, PTXEMU, WORK, Case, Finished, answer, execute, main, make, marked_lines, ptxemu

HERE = Path(__file__).resolve().parent
DRIVER = PTXEMU.parent.parent / "lib" / "driver"
BUILDS = {
    "plain": ["-arch=sm_90", "-lineinfo"],
    "debug": ["-arch=sm_90", "-G"],
    "linked": ["-arch=sm_90", "-lineinfo", "-rdc=true"],
    "jit": ["-lineinfo"],
    "jit_linked": ["-lineinfo", "-rdc=true"],
    "children": ["-arch=sm_90", "-lineinfo", "-rdc=true", "-DCHILDREN"],
    "debug_children": ["-arch=sm_90", "-G", "-rdc=true", "-DCHILDREN"],
}
SM_90 = "-gencode=arch=compute_90,code=sm_90"
OTHER_CODE = "ptxemu runs the PTX for"
NO_FIGURES = "registers and stack are not checked"


@functools.cache
def build(source: str, *flags: str) -> Path:
    return make(re.sub(r"\W", "_", source + "".join(flags)), NVCC, "-cudart=shared", *flags, HERE / source)


def checked(command: str, *words: object, **variables: str) -> tuple[Finished, list[dict[str, Any]]]:
    result = execute(PTXEMU, command, "--report=report.json", *words, **variables)
    return result, json.loads((WORK / "report.json").read_text())["findings"]


class Stack(Case):
    def test_overflows_where_an_h100_does(self) -> None:
        _, *parts = re.split(r"^# (\w+)\n", (HERE / "stack.h100").read_text(), flags=re.MULTILINE)
        recorded = dict(zip(parts[::2], parts[1::2], strict=True))
        for name, engine in [*((name, "interpreter") for name in BUILDS), ("plain", "jit")]:
            with self.subTest(name, engine=engine):
                result, findings = checked("run", "--engine", engine, "--", build("stack.cu", *BUILDS[name]))
                for line, wanted in zip(result.stdout.splitlines(), recorded[name].splitlines(), strict=True):
                    # A call whose variables alone overflow runs on until it calls or returns.
                    later = re.sub(r"(?<=IllegalAddress, )\d+$", lambda depth: str(int(depth[0]) + 1), wanted)
                    self.assertIn(line, (wanted, later))
                self.assertEqual({finding["kind"] for finding in findings}, {"out-of-bounds"})

    def test_is_found_at_the_call_and_replayed(self) -> None:
        program = build("stack.cu", *BUILDS["plain"])
        _, (found,) = checked("run", "--capture=overflow", "--", program, 0, PTXEMU_PTXAS="")
        self.assertEqual(found["location"]["line"], marked_lines(HERE / "stack.cu")["OVERFLOW"])
        self.assertIn("cudaLimitStackSize is 1024", found["message"])
        _, (again,) = checked("replay", "overflow")
        self.assertEqual((again["message"], again["location"]), (found["message"], found["location"]))

    def test_a_child_overflows_alike_in_a_replay(self) -> None:
        program = build("stack.cu", *BUILDS["children"])
        _, (found,) = checked("run", "--capture=family", "--", program, 0)
        self.assertIn("cudaLimitStackSize is 3008", found["message"])
        _, (again,) = checked("replay", "family")
        self.assertEqual((again["message"], again["location"]), (found["message"], found["location"]))

    def test_launch_has_the_default_limit_and_can_raise_it(self) -> None:
        words = [build("stack.cu", "-arch=sm_90", "-ptx"), "--kernel=recurse<16, 8>", "--grid-dim=1"]
        words += ["--block-dim=1"]
        # The depths are those of the recording.
        self.assert_says(ptxemu("launch", *words, "--", 6, "zeros:s32[2]"), 0)
        self.assert_says(ptxemu("launch", *words, "--", 30, "zeros:s32[2]"), 1, "cudaLimitStackSize is 1024")
        self.assert_says(ptxemu("launch", *words, "--stack-bytes=8192", "--", 30, "zeros:s32[2]"), 0)

    def test_without_figures_it_says_so_and_raises_no_alarm(self) -> None:
        result, findings = checked("run", "--", build("stack.cu", *BUILDS["jit"]), 0, PTXEMU_PTXAS="")
        self.assertEqual((findings, result.stderr.count(NO_FIGURES)), ([], 1))


class Registers(Case):
    def run_blocks(self, threads: int, *flags: str, **variables: str) -> Finished:
        return execute(PTXEMU, "run", "--", build("hungry.cu", *flags), threads, **variables)

    def test_from_the_binary_and_from_ptxas(self) -> None:
        for flags, ptxas in [(["-arch=sm_90"], {"PTXEMU_PTXAS": ""}), ([], {})]:
            with self.subTest(flags):
                self.assert_says(self.run_blocks(512, *flags, **ptxas), 0, "512 threads at most")
                self.assert_says(
                    self.run_blocks(1024, *flags, **ptxas),
                    1,
                    "cudaErrorLaunchOutOfResources",
                    "registers each",
                )

    def test_ptxas_gets_the_options_of_the_build(self) -> None:
        self.assert_says(self.run_blocks(1024, "-maxrregcount=64"), 0, "1024 threads at most")

    def test_ptxas_runs_only_when_it_matters_and_only_once(self) -> None:
        counting = WORK / "counting"
        counting.write_text(f'#!/bin/sh\necho >> {WORK}/runs\nexec {NVCC.with_name("ptxas")} "$@"\n')
        counting.chmod(0o755)
        (WORK / "runs").touch()
        for threads, runs in [(256, 0), (512, 1), (512, 1)]:
            self.run_blocks(threads, PTXEMU_PTXAS=str(counting), PTXEMU_CACHE=str(WORK / "cache"))
            self.assertEqual(len((WORK / "runs").read_text()), runs)

    def test_a_replay_refuses_the_same_children(self) -> None:
        program = build("../programs/builds/child_limits.cu", *BUILDS["linked"], "-lcuda", f"-L{DRIVER}")
        ptxemu("run", "--capture=children", "--", program)
        self.assert_says(ptxemu("replay", "children"), 0, "with the same bits")

    def test_inspect_and_launch_agree(self) -> None:
        (kernel,) = answer("inspect", build("hungry.cu", "-arch=sm_90"))["kernels"]
        self.assertGreater(kernel["registers"], 100)
        words = ["launch", build("hungry.cu", "-arch=sm_90", "-ptx"), "--grid-dim=1", "--block-dim=1024"]
        self.assert_says(ptxemu(*words, "--", 0), 2, f"at {kernel['registers']} registers each")


class OtherArchitectures(Case):
    def test_says_once_when_the_code_is_not_an_h100s(self) -> None:
        for flags, version, notes in [
            (["-arch=sm_90"], 90, 0),
            ([], 75, 0),
            (["-gencode=arch=compute_80,code=[sm_90,compute_80]"], 80, 0),
            ([SM_90, "-gencode=arch=compute_80,code=compute_80"], 80, 1),
            ([SM_90, "-gencode=arch=compute_120,code=compute_120"], 120, 1),
            (["-arch=sm_100"], 100, 0),  # which gets a B200
        ]:
            with self.subTest(flags):
                program = build("hungry.cu", *flags)
                result = ptxemu("run", "--", program, 512)
                self.assert_says(result, 0, f"ptxVersion {version}, compiled for {version}0")
                self.assertEqual(result.stderr.count(OTHER_CODE), notes)
                inspected = ptxemu("inspect", program)
                self.assertEqual((inspected.returncode, inspected.stdout.count(OTHER_CODE)), (0, notes))

    def test_launch_takes_newer_ptx_and_refuses_forms_too_new_for_their_header(self) -> None:
        shape = ["--grid-dim=1", "--block-dim=1"]
        newer = build("hungry.cu", "-arch=sm_100", "-ptx")
        self.assert_says(ptxemu("launch", newer, *shape, "--gpu=h100", "--", 0), 0, OTHER_CODE)
        (WORK / "old.ptx").write_text(
            ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { cp.async.wait_all; }"
        )
        reason = "old.ptx:4:1: cp.async.wait_all needs .target sm_80"
        self.assert_says(ptxemu("launch", "old.ptx", *shape), 2, reason)
        self.assert_says(ptxemu("inspect", "old.ptx"), 1, reason)

    def test_launch_and_inspect_refuse_a_call_that_ptxas_does(self) -> None:
        (WORK / "narrow.ptx").write_text(
            ".version 8.0\n.target sm_90\n.address_size 64\n.func f(.reg .s8 y) { ret; }\n"
            ".entry k() { .reg .s8 x; call f, (x); }"
        )
        self.assertNotEqual(execute(NVCC.with_name("ptxas"), "-arch=sm_90", "narrow.ptx").returncode, 0)
        reason = "narrow.ptx:4:1: f passes a .pred, or an 8-bit or 16-bit integer"
        self.assert_says(ptxemu("launch", "narrow.ptx", "--grid-dim=1", "--block-dim=1"), 2, reason)
        self.assert_says(ptxemu("inspect", "narrow.ptx"), 1, reason)


if __name__ == "__main__":
    main()
