#!/usr/bin/env python3
"""Tests `run --trace` and `ptxemu trace`, as a user would. Arguments: ptxemu, nvcc."""

import functools
import os
import shutil
import subprocess
import unittest
from pathlib import Path
from typing import Any

from commands import NVCC, PTXEMU, WORK, Finished, answer, execute, main, marked_lines

HERE = Path(__file__).resolve().parent
SOURCE = (HERE / "subject.cu").read_text()
LINES = marked_lines(HERE / "subject.cu")


@functools.cache
def subject(flag: str = "-lineinfo") -> Path:
    """Its source has a terminal's escape code in a comment."""
    if not (WORK / "subject.cu").exists():
        (WORK / "subject.cu").write_text(SOURCE.replace("// SUM", "// SUM \x1b[2J"))
    result = execute(NVCC, "-arch=sm_90", "-g", "-cudart=shared", flag, "subject.cu", "-o", f"subject{flag}")
    assert result.returncode == 0, result.stderr
    return WORK / f"subject{flag}"


def record(name: str, *command: object, options: str = "") -> Finished:
    return execute(PTXEMU, "run", "--check", "none", "--trace", name, *options.split(), "--", *command)


@functools.cache
def whole() -> str:
    result = record("whole.trace", subject(), options="--quiet")
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return "whole.trace"


def ask(*words: object) -> Any:
    return answer("trace", *words)


def steps(name: str, options: str = "") -> list[Any]:
    return [event for event in ask("show", name, *options.split())["events"] if event["event"] == "step"]


class Show(unittest.TestCase):
    def test_lists_host_calls_in_order_with_their_lines(self) -> None:
        calls = [event for event in ask("show", whole())["events"] if event["event"] != "step"]
        self.assertEqual([c["event"] for c in calls], ["allocate", "copy", "launch", "launch", "set", "free"])
        allocation, copy, launch = calls[:3]
        self.assertEqual(
            (copy["location"]["line"], launch["location"]["line"]), (LINES["UPLOAD"], LINES["LAUNCH"])
        )
        self.assertEqual((copy["to"]["address"], copy["extent"]["row_bytes"]), (allocation["address"], 512))
        self.assertEqual([a["value"] for a in launch["arguments"]], [allocation["address"], "2", "-0.5"])

    def test_follows_one_thread_through_a_fused_line(self) -> None:
        fma, store = steps(whole(), f"--kernel ^shift --block 1 --thread 6 --line subject.cu:{LINES['SUM']}")
        self.assertEqual(fma["fused_with"]["line"], LINES["PRODUCT"])
        self.assertCountEqual([operand["value"] for operand in fma["operands"]], [["-3"], ["2"], ["0.5"]])
        self.assertEqual(fma["results"][0]["bits"], ["0xc0b00000"])
        start = int(ask("show", whole())["events"][0]["address"], 16)
        self.assertEqual(store["access"], {"space": "global", "bytes": 4, "address": [hex(start + 70 * 4)]})

    def test_text_is_harmless_and_needs_no_source_file(self) -> None:
        name = whole()
        (WORK / "subject.cu").rename(WORK / "away.cu")
        self.addCleanup((WORK / "away.cu").rename, WORK / "subject.cu")
        text = execute(PTXEMU, "trace", "show", name, "--block", "1,0,0", "--thread", "6").stdout
        for part in ("-5.5 (0xc0b00000)", f"[fused with line {LINES['PRODUCT']}]", "// SUM \\x1b[2J"):
            self.assertIn(part, text)
        self.assertNotIn("\x1b", text)

    def test_narrows_by_step(self) -> None:
        self.assertEqual([step["step"] for step in steps(whole(), "--all --step 20-23")], [20, 21, 22, 23])
        self.assertEqual([step["step"] for step in steps(whole(), "--all --step 20- --limit 2")], [20, 21])

    def test_a_closed_pipe_is_no_failure(self) -> None:
        reading, writing = os.pipe()
        os.close(reading)
        command = [str(PTXEMU), "trace", "show", whole()]
        result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, cwd=WORK, check=False)
        os.close(writing)
        self.assertEqual((result.returncode, result.stderr), (0, b""))

    def test_bad_usage_says_what_was_expected(self) -> None:
        for words, message in {
            "": "expected why, find, show",
            "show": "trace show SOURCE",
            "show missing": "cannot read missing",
            "show subject.cu": "is not a trace",
            f"show {whole()} --block 1,x": "--block: expected X",
            f"show {whole()} --launch 3-1": "--launch: expected N",
            f"show {whole()} --kernel (": "a regular expression",
            f"find {whole()} banana": "expected nan",
        }.items():
            result = execute(PTXEMU, "trace", *words.split())
            self.assertEqual(result.returncode, 2, words)
            self.assertIn(message, result.stderr)


class Find(unittest.TestCase):
    def expect_birth_at_root(self, name: object) -> None:
        (match,) = ask("find", name, "nan", "--kernel", "root")["matches"]
        self.assertEqual((match["born"], match["block"], match["thread"]), (True, [1, 0, 0], [6, 0, 0]))
        self.assertIn("sqrtf(data[i])", match["location"]["text"])
        self.assertEqual([operand["value"] for operand in match["operands"]], ["-5.5"])

    def test_names_the_birth(self) -> None:
        self.expect_birth_at_root(whole())

    def test_names_the_users_line_in_a_debug_build(self) -> None:
        record("debug.trace", subject("-G"))
        self.expect_birth_at_root("debug.trace")

    def test_an_uploaded_nan_appears_without_being_born(self) -> None:
        record("upload.trace", subject(), "upload")
        matches = ask("find", "upload.trace", "nan")["matches"]
        self.assertEqual([(m["born"], m["thread"][0]) for m in matches], [(False, 5), (True, 6)])

    def test_a_constant_from_the_math_library_is_a_birth(self) -> None:
        record("mixed.trace", subject(), "mixed")
        births = [m for m in ask("find", "mixed.trace", "nan", "--kernel", "mixed")["matches"] if m["born"]]
        self.assertEqual([(m["location"]["line"], m["lanes"]) for m in births], [(LINES["POWER"], [5, 6, 7])])

    def test_lists_every_appearance_of_a_number(self) -> None:
        found = ask("find", whole(), "-5.5", "--all")
        opcodes = [match["location"]["ptx"]["instruction"].split(".")[0] for match in found["matches"]]
        self.assertEqual((opcodes, found["births"]), (["fma", "st", "ld", "sqrt"], 1))

    def test_version_1_opens_for_ever(self) -> None:
        self.expect_birth_at_root(HERE / "version_1.trace")
        options = ("--launch", "2", "--thread", "6", "--all")
        text = execute(PTXEMU, "trace", "show", HERE / "version_1.trace", *options).stdout
        self.assertEqual(text, (HERE / "version_1.txt").read_text())
        events = [event["event"] for event in ask("show", HERE / "version_1.trace")["events"]]
        self.assertEqual(set(events), {"allocate", "copy", "launch", "step", "set", "free"})


class Record(unittest.TestCase):
    def test_narrows(self) -> None:
        record("part.trace", subject(), options="--kernel root --launch 0-1 --block 1,0,0")
        self.assertEqual({(step["launch"], *step["block"]) for step in steps("part.trace")}, {(1, 1, 0, 0)})
        self.assertIn("no launch matches", record("part.trace", subject(), options="--launch 2").stderr)
        self.assertIn("--trace", execute(PTXEMU, "run", "--launch", "2", "--", subject()).stderr)

    def test_a_killed_run_keeps_what_it_did(self) -> None:
        record("killed.trace", subject(), "kill")
        self.assertEqual(ask("show", "killed.trace")["ending"], "cut-short")
        self.assertEqual(len(steps("killed.trace")), len(steps(whole(), "--launch 0")))
        self.assertIn("cut short", execute(PTXEMU, "trace", "find", "killed.trace", "nan").stderr)

    def test_a_fault_ends_with_the_instruction_that_made_it(self) -> None:
        record("fault.trace", subject(), "fault")
        *_, load, fault = ask("show", "fault.trace", "--launch", "2")["events"]
        self.assertEqual((load["access"]["address"], fault["fault"]), (["0x0"], "illegal-address"))

    def test_a_forked_child_leaves_the_file_alone(self) -> None:
        record("fork.trace", subject(), "fork")
        self.assertEqual(ask("show", "fork.trace")["ending"], "complete")
        self.assertEqual(len(steps("fork.trace")), len(steps(whole())))

    def test_each_process_gets_a_file(self) -> None:
        result = record("two.trace", "sh", "-c", f"{subject()}; {subject()} upload")
        (second,) = WORK.glob("two.trace.*")
        self.assertIn(second.name, result.stderr)
        self.assertEqual([len(ask("find", name, "nan")["matches"]) for name in ("two.trace", second)], [1, 2])

    def test_takes_its_options_from_the_environment_and_replaces_an_old_trace(self) -> None:
        shutil.copy(WORK / whole(), WORK / "direct.trace")
        options = "--check none --trace direct.trace --launch 1"
        execute(subject(), PTXEMU_OPTIONS=options, LD_LIBRARY_PATH=str(PTXEMU.parent.parent / "lib"))
        self.assertEqual({step["launch"] for step in steps("direct.trace")}, {1})

    def test_refuses_another_file(self) -> None:
        (WORK / "notes.txt").write_text("mine")
        self.assertEqual(record("notes.txt", subject()).returncode, 2)
        self.assertEqual((WORK / "notes.txt").read_text(), "mine")


if __name__ == "__main__":
    main()
