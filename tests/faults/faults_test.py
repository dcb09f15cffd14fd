"""Endless kernels, exhausted memory, fork, exit and many host threads."""

import functools
import json
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

from commands import (
    PTXEMU,
    WORK,
    Case,
    answer,
    execute,
    main,
    marked_lines,
    nvcc,
    ptxemu,
    unless_thread_sanitizer,
)

SOURCE = Path(__file__).resolve().with_name("subject.cu")
LINES = marked_lines(SOURCE)

# Each goes round by another way. They count, or they would be found to be deadlocks.
COUNT = "add.u64 %n, %n, 1; setp.eq.u64 %p, %n, 0; @%p exit;"
LOOPS = {
    "jump": f"again: {COUNT} bra again;",
    "barrier": f"again: {COUNT} bar.sync 0; bra again;",
    "divergent": f"again: {COUNT} setp.lt.u32 %p, %r, 7; @%p bra again; add.u32 %r, %r, 32; bra again;",
    "table": f"mov.u32 %r, 0; places: .branchtargets again; again: {COUNT} brx.idx %r, places;",
    "nothing": "",
}


@functools.cache
def subject() -> Path:
    return nvcc(SOURCE, "subject")


def write_loop(name: str, body: str | None = None) -> str:
    (WORK / f"{name}.ptx").write_text(
        ".version 8.0\n.target sm_90\n.address_size 64\n.entry spin() {\n.reg .pred %p; .reg .u32 %r;\n"
        f".reg .u64 %n; mov.u64 %n, 0; mov.u32 %r, %tid.x;\n{body or LOOPS[name]}\nret;\n}}\n"
    )
    return f"{name}.ptx"


def catches(process: int, number: int) -> bool:
    mask = Path(f"/proc/{process}/status").read_text().split("SigCgt:")[1].split()[0]
    return int(mask, 16) >> (number - 1) & 1 == 1


def findings() -> Any:
    return json.loads((WORK / "report.json").read_text())["findings"]


def run(word: str, *options: object) -> Any:
    return ptxemu("run", "--report", "report.json", *options, "--", subject(), word)


class Endless(Case):
    def assert_placed(self, reason: str, severity: str = "error") -> None:
        (finding,) = findings()
        self.assertIn(reason, finding["message"])
        self.assertEqual((finding["severity"], finding["location"]["line"]), (severity, LINES["LOOP"]))
        threads = [note["message"] for note in finding["related"] if note["role"] == "waiter"]
        self.assertRegex(threads[0], r"stopped here: 32 threads, from thread \(0,0,0\) of block \(0,0,0\)")

    def test_timeout_in_a_run_and_in_its_replay(self) -> None:
        result = run("endless", "--timeout", 0.5, "--capture", "endless")
        self.assert_says(result, 1, "waited: cudaErrorLaunchTimeout")
        self.assert_placed("after 0.5 s")
        lines = [note["line"] for note in findings()[0]["related"] if note["role"] == "waiter"]
        self.assertEqual(lines, [LINES["LOOP"], LINES["BARRIER"]])
        result = ptxemu("replay", "endless", "--timeout", 0.2, "--report", "report.json")
        self.assert_says(result, 1, "stopped early: hang")
        self.assert_placed("after 0.2 s")

    def test_every_kind_of_loop_in_every_order(self) -> None:
        for name in LOOPS:
            for seed in range(6):
                shape = ("--grid-dim", "2147483647,65535", "--block-dim", 64)
                report = answer(
                    "launch", write_loop(name), *shape, "--timeout", 0.01, "--schedule-seed", seed
                )
                self.assertIn("timeout", report["findings"][0]["message"], name)

    def test_compiled_loops(self) -> None:
        for name in LOOPS:
            shape = ("--grid-dim", "2147483647,65535", "--block-dim", 64)
            report = answer("launch", write_loop(name), *shape, "--timeout", 0.2, "--engine", "jit")
            self.assertIn("timeout", report["findings"][0]["message"], name)

    def test_a_fault_ends_later_blocks_that_would_loop_for_ever(self) -> None:
        first_traps = "mov.u32 %r, %ctaid.x; setp.ne.u32 %p, %r, 0; @%p bra again; setp.gt.u64 %p, %n, 3000000; @%p trap;"
        name = write_loop("traps", f"again: {COUNT} {first_traps} bra again;")
        for engine in ("interpreter", "jit"):
            shape = ("--grid-dim", 4, "--block-dim", 32)
            report = answer("launch", name, *shape, "--threads", 2, "--engine", engine)
            self.assertEqual(report["launches"][0]["fault"], "trap")

    def test_signals(self) -> None:
        command = [PTXEMU, "run", "--report", "report.json", "--", subject(), "endless"]
        for ending in (signal.SIGINT, signal.SIGTERM):
            with subprocess.Popen(
                command,
                cwd=WORK,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # A shell makes its background jobs ignore it.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as process:
                process.stdout.readline()
                process.send_signal(ending)
                process.communicate()
            self.assertEqual(process.returncode, 128 + ending)
            self.assert_placed("interrupted")

    def test_a_signal_ends_a_command_with_its_report(self) -> None:
        command = [PTXEMU, "launch", write_loop("jump"), "--grid-dim=1", "--block-dim=1", "--json"]
        with subprocess.Popen(command, cwd=WORK, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            while process.poll() is None and not catches(process.pid, signal.SIGTERM):
                time.sleep(0.01)
            process.terminate()
            report = json.loads(process.communicate()[0])
        self.assertEqual((process.returncode, report["launches"][0]["fault"]), (128 + signal.SIGTERM, "hang"))
        self.assertIn("interrupted", report["findings"][0]["message"])

    @unless_thread_sanitizer("has a thread that never rests")
    def test_a_wait_for_a_host_that_has_exited_is_a_deadlock(self) -> None:
        self.assert_says(run("abandon"), 1, "deadlock")

    @unless_thread_sanitizer("has a thread that never rests")
    def test_threads_that_wait_for_each_other_cannot_end_a_deadlock(self) -> None:
        self.assert_says(run("idle"), 1, "deadlock", "waited: cudaErrorLaunchTimeout")

    def test_a_thread_that_waits_for_a_time_can(self) -> None:
        self.assert_says(run("late"), 0, "waited: cudaSuccess")

    def test_exit_during_a_launch(self) -> None:
        self.assert_says(run("exit"), 0, "1 warning")
        self.assert_placed("the program has exited", "warning")

    def test_bad_timeouts(self) -> None:
        for text in ("0", "-1", "nan", "5s"):
            self.assert_says(ptxemu("run", f"--timeout={text}", "--", "true"), 2, "expected seconds")


class Host(Case):
    def test_fork_during_a_launch(self) -> None:
        self.assert_says(run("fork"), 0, "8 children were refused\nparent: cudaSuccess\n")

    @unless_thread_sanitizer("maps more than the limit")
    def test_out_of_memory(self) -> None:
        failed = ("more than the device has", "device", "managed", "pinned", "pool")
        expected = "".join(f"{what}: cudaErrorMemoryAllocation\n" for what in failed)
        self.assertEqual(run("memory").stdout, expected + "small: cudaSuccess\nkernel: cudaSuccess\n")

    def test_32_threads(self) -> None:
        for options in ((), ("--check", "default,race,stream-order", "--capture", "many", "--trace", "t")):
            self.assert_says(run("threads", *options), 0, "32 threads got the right sums")

    def test_a_program_with_thread_sanitizer_survives_the_compiler(self) -> None:
        program = nvcc(SOURCE, "sanitized", "-Xcompiler=-fsanitize=thread")
        variables = {"PTXEMU_CACHE": str(WORK / "empty"), "TSAN_OPTIONS": "report_bugs=0"}
        result = execute(PTXEMU, "run", "--engine", "jit", "--", program, "threads", **variables)
        self.assert_says(result, 0, "32 threads got the right sums")


if __name__ == "__main__":
    main()
