"""However a run ends, it says what it checked, and never looks clean when it was cut short."""

import os
import signal
import subprocess
import time
from collections.abc import Callable

from commands import PTXEMU, WORK, Case, execute, main, ptxemu, unless_thread_sanitizer
from overrun import SOURCE, kinds, linked_against_ours, program, report, run

OFF = "checks off: leak"
REPORTS = ("--report", "report.json", "--report", "report.sarif")


def start(*command: object, **variables: str) -> subprocess.Popen[str]:
    """Returns once the program waits for its input."""
    pipe = subprocess.PIPE
    words = [str(word) for word in command]
    process = subprocess.Popen(
        words, stdin=pipe, stdout=pipe, stderr=pipe, text=True, cwd=WORK, env=os.environ | variables
    )
    assert process.stdout is not None
    assert process.stdout.readline() == "waiting\n"
    return process


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class ClosingLine(Case):
    def test_run(self) -> None:
        result = run(program(), "clean", "clean")
        self.assertEqual((result.stdout, result.stderr), ("", f"ptxemu: no findings in 2 launches; {OFF}\n"))
        fields = [report()[name] for name in ("finished", "launch_count", "checks_off")]
        self.assertEqual(fields, [True, 2, ["leak"]])
        result = run(program(), "clean", options="--check all")
        self.assertEqual(result.stderr, "ptxemu: no findings in 1 launch; all checks on\n")
        self.assertTrue(run(program(), "bug").stderr.endswith(f"\nptxemu: 1 error in 1 launch; {OFF}\n"))
        self.assertIn("checks off: nan, inf, ", run(program(), "clean", options="--check none").stderr)

    def test_nothing_reached_the_emulator(self) -> None:
        for command in "true", program():
            self.assertEqual(
                run(command).stderr, "ptxemu: nothing reached the emulator, so nothing was checked\n"
            )
            self.assertFalse(report()["reached_emulator"])
        self.assert_says(run(program(), "too-large"), 0, "in 0 launches (no kernel reached the emulator)")

    def test_quiet(self) -> None:
        self.assertEqual(run(program(), "clean", options="--quiet").stderr, "")
        result = run(program(), "bug", options="--quiet")
        self.assert_says(result, 1, "[out-of-bounds]")
        self.assertNotIn("1 error", result.stderr)

    def test_a_linked_program(self) -> None:
        self.assertEqual(
            execute(linked_against_ours(), "clean").stderr, f"ptxemu: no findings in 1 launch; {OFF}\n"
        )
        self.assertEqual(execute(linked_against_ours(), "clean", PTXEMU_OPTIONS="--quiet").stderr, "")

    def test_replay_and_merge(self) -> None:
        run(program(), "clean", "clean", options="--capture two")
        result = ptxemu("replay", "two", "--check", "fast,race,read-only", "--report", "again.json")
        self.assertTrue(
            result.stderr.endswith("ptxemu: no findings in 2 launches; checks off: stream-order, leak\n")
        )
        merged = ptxemu("merge", "report.json", "again.json")
        self.assertEqual(merged.stderr, "ptxemu: no findings in 4 launches; checks off: stream-order, leak\n")
        self.assertEqual(ptxemu("merge", "report.json", "--quiet").stderr, "")

    def test_merge_takes_a_report_of_the_first_release(self) -> None:
        (WORK / "old.json").write_text('{\n  "version": 1,\n  "findings": [],\n  "suppressed": 1\n}\n')
        result = ptxemu("merge", "old.json")
        self.assertEqual(
            (result.returncode, result.stderr), (0, "ptxemu: no findings, 1 finding suppressed\n")
        )


class CutShort(Case):
    def assert_unfinished(self, *found: str) -> None:
        self.assertEqual((kinds(), report()["finished"]), (list(found), False))
        sarif = report("report.sarif")["runs"][0]
        self.assertEqual(
            (len(sarif["results"]), sarif["invocations"][0]["executionSuccessful"]), (len(found), False)
        )
        self.assert_says(ptxemu("merge", "report.json"), 2, "did not finish")

    def test_the_program_is_killed(self) -> None:
        for command in (
            (program(), "clean", "bug", "kill"),
            ("sh", "-c", f"{program()} clean bug kill; exit $?"),
        ):
            result = ptxemu("run", *REPORTS, "--", *command)
            self.assert_says(
                result, 128 + signal.SIGKILL, f"1 error in 2 launches; {OFF}; the run did not finish\n"
            )
            self.assert_unfinished("out-of-bounds")

    def test_a_crash_is_an_end(self) -> None:
        self.assert_says(run(program(), "bug", "abort"), 128 + signal.SIGABRT)
        self.assert_says(ptxemu("merge", "report.json"), 1, "1 error in 1 launch")

    def test_ptxemu_is_killed(self) -> None:
        for ending in signal.SIGKILL, signal.SIGTERM:
            for words, found in (("clean", "bug"), ["out-of-bounds"]), (("clean", "clean"), []):
                with start(PTXEMU, "run", *REPORTS, "--", program(), *words, "wait") as process:
                    process.send_signal(ending)
                    process.wait()
                    process.communicate()
                self.assert_unfinished(*found)
                self.assertEqual(report()["launch_count"], 2)

    def test_a_linked_program_is_killed(self) -> None:
        execute(linked_against_ours(), "bug", "kill", PTXEMU_OPTIONS=" ".join(REPORTS))
        self.assert_unfinished("out-of-bounds")

    def test_reports_keep_up_with_the_run(self) -> None:
        """In case every process is killed at once, as a container's are."""
        with start(PTXEMU, "run", *REPORTS, "--", program(), "bug", "wait") as process:
            wait_until(lambda: report("report.sarif")["runs"][0]["results"])
            self.assert_unfinished("out-of-bounds")
            process.communicate()
        self.assertTrue(report()["finished"])
        self.assertTrue(report("report.sarif")["runs"][0]["invocations"][0]["executionSuccessful"])

    def test_standard_error_closes(self) -> None:
        for command in (PTXEMU, "run", *REPORTS, "--", program()), (linked_against_ours(),):
            with start(*command, "bug", "wait", PTXEMU_OPTIONS=" ".join(REPORTS)) as process:
                assert process.stderr is not None
                process.stderr.close()
            self.assertEqual(process.returncode, 1)
            self.assert_unfinished("out-of-bounds")


@unless_thread_sanitizer("maps more than the limit")
class OutOfMemory(Case):
    def test_under_any_limit_it_finds_the_bug_or_says_why_not(self) -> None:
        statuses = set()
        for limit, megabytes in (
            ("data", (20, 40, 1000, 2200, 2500, 4000, 6000, 60_000)),
            ("as", (1000, 2400, 6000)),
        ):
            for size in megabytes:
                for options in "--check all", "--threads 8":
                    script = f"{program()} large bug; true"
                    result = execute(
                        "prlimit",
                        f"--{limit}={size << 20}",
                        PTXEMU,
                        "run",
                        *REPORTS,
                        *options.split(),
                        "--",
                        "sh",
                        "-c",
                        script,
                    )
                    statuses.add(result.returncode)
                    with self.subTest(limit=limit, size=size, options=options):
                        if result.returncode == 1:
                            self.assertEqual(kinds()[0], "out-of-bounds")
                        else:
                            self.assert_says(result, 2, "ptxemu itself ran out of memory")
                            self.assertFalse(report()["finished"])
        self.assertEqual(statuses, {1, 2})

    def test_what_the_device_cannot_hold_is_the_programs_business(self) -> None:
        result = execute("prlimit", f"--data={1 << 30}", PTXEMU, "run", "--", program(), "too-large", "clean")
        self.assert_says(result, 0, "cudaErrorMemoryAllocation", "no findings in 1 launch")

    def test_the_compiler_runs_out(self) -> None:
        for engine, status, says in (
            ("jit", 2, "ptxemu itself ran out of memory"),
            ("auto", 1, "[out-of-bounds]"),
        ):
            words = ("run", "--engine", engine, "--threads=1", "--", program(), "bug")
            result = execute(
                "prlimit", f"--data={100 << 20}", PTXEMU, *words, PTXEMU_CACHE=str(WORK / "no code")
            )
            self.assert_says(result, status, says)

    def test_other_commands(self) -> None:
        ptx = SOURCE.parents[1] / "launch/clang.ptx"
        words = (
            "launch",
            ptx,
            "--kernel=weigh_once",
            "--grid-dim=1",
            "--block-dim=1",
            "--",
            "zeros:f32[1000000000]",
            "1",
        )
        self.assert_says(
            execute("prlimit", f"--data={1 << 30}", PTXEMU, *words), 2, "ptxemu itself ran out of memory"
        )


if __name__ == "__main__":
    main()
