"""Whatever a program starts or loads is checked, or is said not to be."""

import os
import signal
import subprocess
import sys

from commands import LINK_FLAGS, PTXEMU, WORK, Case, execute, main, make, unless_thread_sanitizer
from overrun import SOURCE, kinds, program, report, run

WAYS = (
    "execve execveat fexecve execvpe execv execvp execl execlp execle posix_spawn posix_spawnp system popen"
)


class Children(Case):
    def assert_finds_the_bug(self, *command: object) -> None:
        self.assert_says(run(*command), 1, "1 error in 1 launch")
        self.assertEqual((kinds(), report()["finished"]), (["out-of-bounds"], True))

    def test_cleared_environment(self) -> None:
        starter = make("starter", "gcc", "-w", *LINK_FLAGS, SOURCE.with_name("starter.c"))
        for way in WAYS.split():
            with self.subTest(way):
                self.assert_finds_the_bug(starter, way, program())
        self.assert_finds_the_bug("env", "-i", "sh", "-c", f"env -i {program()} bug")
        self.assert_finds_the_bug(
            sys.executable, "-c", f"import subprocess as s; s.run(['{program()}', 'bug'], env={{}})"
        )

    def test_options_reach_such_a_child_and_its_own_variables_stay(self) -> None:
        script = f"echo $MINE $LD_LIBRARY_PATH; {program()} clean"
        result = run(
            "env", "-i", "MINE=1", "LD_LIBRARY_PATH=/mine", "sh", "-c", script, options="--check all"
        )
        self.assertRegex(result.stdout, r"^1 /.*/lib/stand-ins:/mine\n$")
        self.assert_says(result, 0, "no findings in 1 launch; all checks on")

    def test_a_child_may_leave_on_purpose(self) -> None:
        self.assertEqual(run("env", "-i", "PTXEMU_JOURNAL=", "env").stdout, "PTXEMU_JOURNAL=\n")

    def test_background(self) -> None:
        for start in "", "setsid":
            self.assert_finds_the_bug("sh", "-c", f"(sleep 0.3; {start} {program()} bug) >/dev/null 2>&1 &")

    def test_a_fork_that_outlives_the_program(self) -> None:
        self.assert_says(
            run(program(), "detach", "bug", options="--report fork-%p.json"), 1, "1 error in 1 launch"
        )
        reports = [report(path.name) for path in WORK.glob("fork-*.json")]
        self.assertEqual(sorted(each["launch_count"] for each in reports), [0, 1])
        self.assertEqual(reports[0]["checks_off"], reports[1]["checks_off"])

    def test_a_process_that_outlives_the_run_leaves_its_report_alone(self) -> None:
        variables = run("sh", "-c", f"{program()} bug; export -p").stdout
        result = execute("sh", "-c", f"{variables}\n{program()} refused")
        self.assert_says(result, 1, "[api-error]", "has outlived its run")
        self.assertEqual(kinds(), ["out-of-bounds"])

    def test_a_daemon_is_left_but_a_cuda_program_is_waited_for(self) -> None:
        """Both at once, since each takes longer than the ten seconds of patience."""
        script = f"sleep 11.5 | {program()} wait bug >/dev/null 2>&1 &"
        words = [str(PTXEMU), "run", "--", "sh", "-c", script]
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as slow:
            result = run("sh", "-c", f"sleep 300 >/dev/null 2>&1 & echo $!; {program()} clean")
            os.kill(int(result.stdout), signal.SIGKILL)
            self.assert_says(result, 0, "waiting for sleep", f"left sleep ({result.stdout.strip()}) running")
            self.assertIn("1 error in 1 launch", slow.communicate()[1])

    def test_the_shells_own_children_are_not_waited_for(self) -> None:
        result = execute("bash", "-c", f"exec {PTXEMU} run -- true 2> >(cat >&2)")
        self.assertNotIn("waiting", result.stderr)

    def test_an_inner_run_reports_to_the_outer_one(self) -> None:
        inner = f"{PTXEMU} run --report inner.json --check out-of-bounds -- {program()} bug"
        self.assert_finds_the_bug("sh", "-c", f"{inner} 2>/dev/null; true")
        self.assertEqual(report()["findings"], report("inner.json")["findings"])
        self.assertIn("nan", report()["checks_off"])

    def test_an_inner_runs_suppressions_hold(self) -> None:
        (WORK / "known").write_text("out-of-bounds\n")
        self.assert_says(run(PTXEMU, "run", "--suppress", "known", "--", program(), "bug"), 0)
        self.assertEqual((kinds(), report()["suppressed"]), ([], 1))

    def test_an_inner_run_that_is_killed(self) -> None:
        run("sh", "-c", f"{PTXEMU} run -- sh -c '{program()} bug; kill -9 $PPID'; true")
        self.assertEqual((kinds(), report()["finished"]), (["out-of-bounds"], False))

    @unless_thread_sanitizer("cannot be linked statically")
    def test_a_static_child(self) -> None:
        static = program("static", "-static")
        for start in static, f"env PATH={WORK} static":
            result = run("sh", "-c", f"{start} bug; echo $?")
            self.assert_says(result, 1, "link it without -static")
            self.assertEqual((result.stdout, kinds()), ("2\n", ["unsupported"]))


class Libraries(Case):
    def test_a_stripped_one_is_no_error_until_it_is_used(self) -> None:
        library = program("stripped.so", "-shared", "-s")
        result = run("sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{library}" {program()} last-error clean')
        self.assertEqual((result.returncode, result.stdout, kinds()), (0, "cudaSuccess\n", []))

        use = f"import ctypes as c; c.CDLL('{library}').act(2, (c.c_char_p * 2)(b'', b'clean'))"
        self.assert_says(run(sys.executable, "-c", use), 1, "stripped.so", "-cudart shared")
        self.assertEqual(kinds(), ["unsupported"])


if __name__ == "__main__":
    main()
