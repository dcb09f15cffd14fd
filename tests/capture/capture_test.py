"""Tests `run --capture`, `replay`, `--override` and `bisect`, as a user would."""

import functools
import json
import resource
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from commands import PTXEMU, WORK, Case, answer, main, marked_lines, nvcc, ptxemu

HERE = Path(__file__).resolve().parent
LINES = marked_lines(HERE / "subject.cu")


@functools.cache
def subject() -> Path:
    return nvcc(HERE / "subject.cu", "subject")


@functools.cache
def captured(scene: str, options: str = "") -> str:
    name = scene + options.replace(" ", "")
    ptxemu("run", "--capture", name, "--report", f"{name}.json", *options.split(), "--", subject(), scene)
    return name


def found_by_run(name: str) -> Any:
    return json.loads((WORK / f"{name}.json").read_text())["findings"]


def places(report: Any) -> list[tuple[str, int]]:
    return [(finding["kind"], finding["location"]["line"]) for finding in report["findings"]]


def case(name: str, *flags: str) -> str:
    """A capture of one of tests/programs, whose binary and source are then deleted."""
    source = Path(shutil.copy(next(HERE.parent.glob(f"programs/**/{name}.cu")), WORK))
    binary = nvcc(source, f"{name}.bin", *flags)
    ptxemu("run", "--capture", name, "--report", f"{name}.json", "--", binary)
    binary.unlink()
    source.unlink()
    return name


class Replay(Case):
    def test_reports_what_run_did_without_the_program(self) -> None:
        for name in case("negative_variance"), captured("chain"), captured("short"):
            self.assertTrue(found_by_run(name))
            self.assertEqual(answer("replay", name)["findings"], found_by_run(name))
        self.assert_says(ptxemu("replay", "negative_variance"), 1, "sqrtf(", "same bits")

    def test_read_only_memory_stays_so(self) -> None:
        name = case("store_to_read_only_pages")
        self.assertEqual([each["kind"] for each in found_by_run(name)], ["out-of-bounds"])
        self.assertEqual(answer("replay", name)["findings"], found_by_run(name))

    def test_each_launch_alone_gives_the_captured_bits(self) -> None:
        outputs = ["launch 0: 11\n", "launch 1: 21\n", "launch 2: 31\n", None]
        for number, output in enumerate(outputs):
            (launch,) = answer("replay", captured("chain"), "--launch", number)["launches"]
            self.assertEqual((launch["matches_capture"], launch.get("output")), (True, output))

    def test_small_changes_to_a_large_buffer_are_all_stored(self) -> None:
        ran = ptxemu("run", "--capture", "patches", "--", nvcc(HERE / "patches.cu", "patches.bin"))
        self.assertEqual(len(set(ran.stdout.split())), 8)
        whole = answer("replay", "patches")["launches"]
        self.assertEqual({each["matches_capture"] for each in whole}, {True})
        alone = [answer("replay", "patches", "--launch", each["launch"]) for each in whole]
        self.assertEqual("".join(each["launches"][0].get("output", "") for each in alone), ran.stdout)
        look = marked_lines(HERE / "patches.cu")["LOOK"]
        self.assertEqual([places(each) for each in alone[-2:]], [[], [("uninitialized", look)]])

    def test_one_block(self) -> None:
        for block, expected in (1, []), (2, [("nan", LINES["ROOT"])]):
            report = answer("replay", captured("chain"), "--kernel", "root", "--block", block)
            self.assertEqual(places(report), expected)

    def test_unwritten_bytes_are_kept_whatever_the_checks(self) -> None:
        name = captured("short", "--check none")
        self.assertEqual(places(answer("replay", name, "--launch", 0)), [])
        report = answer("replay", name, "--launch", 1)
        self.assertEqual(places(report), [("uninitialized", LINES["ADD"])])
        notes = {note["role"]: note["line"] for note in report["findings"][0]["related"]}
        self.assertEqual((notes["last-write"], notes["allocation"]), (LINES["UPLOAD"], LINES["ALLOCATION"]))

    def test_another_fill(self) -> None:
        launches = answer("replay", captured("short"), "--check", "none", "--fill", "nan")["launches"]
        self.assertEqual([launch["matches_capture"] for launch in launches], [True, False])

    def test_narrowed_capture(self) -> None:
        name = captured("chain", "--launch 2-3")
        listed = answer("replay", name, "--list")["launches"]
        self.assertEqual([launch["launch"] for launch in listed], [2, 3])
        self.assertEqual([buffer["changed"] for buffer in listed[1]["buffers"]], [False, True])
        self.assertEqual(places(answer("replay", name)), [("nan", LINES["ROOT"])])
        self.assert_says(ptxemu("replay", name, "--launch", 0), 2, "fit none of the 2 launches")

    def test_it_can_be_traced(self) -> None:
        ptxemu("replay", captured("chain"), "--launch", 3, "--trace", "replayed.trace")
        self.assert_says(ptxemu("trace", "find", "replayed.trace", "nan"), 0, "sqrtf(value)")


class Files(Case):
    def test_version_1_opens(self) -> None:
        report = answer("replay", HERE / "version_1", "--check", "fast")  # its printf races
        self.assertEqual([launch["matches_capture"] for launch in report["launches"]], [True] * 4)
        self.assertEqual(report["findings"][0]["location"]["text"].strip(), "value = sqrtf(value);  // ROOT")

    def test_unchanged_pages_are_stored_once(self) -> None:
        megabytes = (WORK / captured("repeat") / "blobs").stat().st_size / 2**20
        self.assertLess(megabytes, 1 + 20 / 16 + 0.2)  # the noise, and a page for each launch

    def test_a_killed_run_opens(self) -> None:
        name = captured("killed")
        listed = answer("replay", name, "--list")
        self.assertEqual(listed["ending"], "cut-short")
        self.assertEqual([launch["ended"] for launch in listed["launches"]], [True, False])
        self.assert_says(ptxemu("replay", name, "--launch", 0), 0, "cut short", "same bits")

    def test_a_wait_for_the_host_is_explained(self) -> None:
        result = ptxemu("replay", captured("killed"), "--launch", 1)
        self.assert_says(result, 1, "did not deadlock when it was captured", "the host or another stream")

    def test_a_full_disk_leaves_the_run_alone(self) -> None:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 19, 3 << 19))

        command = [PTXEMU, "run", "--capture", "full", "--check", "none", "--", subject(), "repeat"]
        result = subprocess.run(command, cwd=WORK, capture_output=True, text=True, preexec_fn=limit)
        self.assert_says(result, 0, "the capture is cut short")
        self.assert_says(ptxemu("replay", "full", "--launch", "0-3", "--check", "none"), 0, "same bits")

    def test_damage_is_an_error(self) -> None:
        for file in "timeline", "blobs":
            whole = (HERE / "version_1" / file).read_bytes()
            shutil.copytree(HERE / "version_1", WORK / "damaged", dirs_exist_ok=True)
            for at in range(0, len(whole), len(whole) // 15):
                (WORK / "damaged" / file).write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
                self.assert_says(ptxemu("replay", "damaged"), 2, "damaged")
        (WORK / "damaged" / "timeline").write_bytes(whole[:8] + b"\x09\0\0\0")
        self.assert_says(ptxemu("replay", "damaged"), 2, "version 9", "newer")

    def test_only_captures_are_overwritten(self) -> None:
        (WORK / "mine").mkdir()
        (WORK / "mine" / "blobs").write_text("mine")
        self.assert_says(ptxemu("run", "--capture", "mine", "--", subject(), "power"), 2, "not a capture")
        self.assertEqual([path.read_text() for path in (WORK / "mine").iterdir()], ["mine"])
        self.assert_says(ptxemu("replay", "mine"), 2, "not a capture")
        for scene in "chain", "power":
            ptxemu("run", "--capture", "twice/", "--", subject(), scene)
        self.assertEqual(len(answer("replay", "twice", "--list")["launches"]), 1)

    def test_each_process_gets_a_folder(self) -> None:
        result = ptxemu("run", "--capture", "many", "--", "sh", "-c", "$0 power; $0 chain", subject())
        self.assertIn("another process has taken", result.stderr)
        counts = [len(answer("replay", path, "--list")["launches"]) for path in sorted(WORK.glob("many*"))]
        self.assertEqual(counts, [1, 4])


def blamed(result: Any) -> set[tuple[str, int]]:
    return {(change["change"], change["location"]["line"]) for change in result["changes"]}


class Bisect(Case):
    def test_flushed_products(self) -> None:
        name = case("fast_math_complex_divide", "--use_fast_math")
        changes = answer("bisect", name, "--until", "finite")["changes"]
        self.assertEqual({(c["change"], c["location"]["function"]) for c in changes}, {("no-ftz", "divide")})
        self.assertIn("-ftz=false", changes[0]["fix"])
        overrides = [f"--override={change['override']}" for change in changes]
        self.assertEqual(answer("replay", name, *overrides)["findings"], [])
        for left_out in overrides:
            self.assertTrue(answer("replay", name, *(set(overrides) - {left_out}))["findings"])

    def test_fused_softmax(self) -> None:
        result = answer("bisect", captured("softmax"), "--until", "finite")
        self.assertEqual(blamed(result), {("unfuse", LINES["FUSED"])})
        (change,) = result["changes"]
        x, scale = np.float32(3e10), np.float32(0.11)
        rounding_error = np.float32(float(x) * float(scale) - float(x * scale))
        self.assertEqual(abs(np.float32(change["before"]["result"]["value"])), abs(rounding_error))
        self.assertEqual(change["after"]["result"]["bits"], "0x0")
        self.assert_says(
            ptxemu("bisect", "softmax", "--until", "finite"), 0, "fma", "__fmul_rn", "most * scale"
        )

    def test_match_through_two_launches(self) -> None:
        np.save(WORK / "cpu.npy", np.arange(256, dtype=np.float32) / np.float32(3) / 2)
        result = answer("bisect", captured("thirds"), "--until", "match:cpu.npy")
        self.assertEqual(blamed(result), {("exact", LINES["APPROXIMATE"])})
        close = answer("bisect", "thirds", "--until", "match:cpu.npy", "--ulp", 2)
        self.assertEqual(close["result"], "already-reached")
        self.assert_says(ptxemu("bisect", "thirds", "--until", "match:cpu.npy", "--buffer", "arg0"), 1)
        self.assert_says(
            ptxemu("bisect", "thirds", "--until", "match:cpu.npy", "--buffer", "arg5"), 2, "arg1"
        )

    def test_no_modifier_is_to_blame(self) -> None:
        for scene in "power", "chain":
            self.assert_says(ptxemu("bisect", captured(scene), "--until", "finite"), 1, "No modifier")


class Overrides(Case):
    def test_by_source_line(self) -> None:
        override = f"subject.cu:{LINES['FUSED']}=unfuse"
        self.assertTrue(found_by_run(captured("softmax")))
        name = captured("softmax", f"--override {override}")
        self.assertEqual(found_by_run(name), [])
        self.assert_says(ptxemu("replay", name), 0, "same bits")
        self.assert_says(ptxemu("replay", "softmax", "--override", override), 0, "other bits")

    def test_mistakes(self) -> None:
        self.assert_says(ptxemu("replay", captured("power"), "--override", "1=exact"), 1, "changed no")
        self.assert_says(ptxemu("replay", "power", "--override", "1=fast"), 2, "no-ftz, exact")


main()
