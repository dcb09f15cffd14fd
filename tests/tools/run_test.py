#!/usr/bin/env python3
"""Tests `ptxemu run` and the other ways in, as a user would. Arguments: ptxemu, nvcc, CUDA's headers."""

import functools
import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import commands
from commands import LINK_FLAGS, NVCC, PTXEMU, WORK, Finished, execute, main, make, unless_thread_sanitizer

CUDA_INCLUDE = Path(sys.argv[3]).resolve()
LIB = PTXEMU.parent.parent / "lib"
SUBJECT = Path(__file__).resolve().with_name("subject.cu")
BUG_LINE = next(n for n, line in enumerate(SUBJECT.read_text().splitlines(), 1) if line.endswith("// BUG"))
REPORT = WORK / "report.json"


def run(*words: object, options: str = "") -> Finished:
    return execute(PTXEMU, "run", "--report", REPORT.name, *options.split(), "--", *words)


def findings() -> list[dict[str, Any]]:
    return list(json.loads(REPORT.read_text())["findings"])


@functools.cache
def compiled(*flags: str) -> Path:
    return make(
        f"subject{''.join(flags)}.o",
        NVCC,
        "-c",
        "-arch=sm_90",
        "-g",
        "-O2",
        "-Xcompiler=-fPIC",
        *flags,
        SUBJECT,
    )


@functools.cache
def linked(name: str, *flags: str) -> Path:
    return make(name, NVCC, "-arch=sm_90", compiled(*(["-DLIBRARY"] if "-shared" in flags else [])), *flags)


@functools.cache
def direct() -> Path:
    return make("direct", "g++", *LINK_FLAGS, compiled(), f"-L{LIB}", "-lcudart", f"-Wl,-rpath,{LIB}")


def host_program(name: str, text: str, *flags: object) -> Path:
    (WORK / f"{name}.c").write_text(text)
    return make(name, "gcc", *LINK_FLAGS, f"{name}.c", *flags)


def loader() -> Path:
    call = '((int (*)(int, char**))dlsym(dlopen(w[1], RTLD_NOW), "act"))(n - 1, w + 1)'
    return host_program(
        "loader", f"#include <dlfcn.h>\nint main(int n, char** w) {{ return {call}; }}", "-ldl"
    )


class Case(commands.Case):
    def assert_found_the_bug(self, result: Finished, status: int = 1, count: int = 1) -> None:
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual(result.stderr.count("[api-error]"), 1, result.stderr)
        (finding,) = findings()
        self.assertEqual((finding["location"]["line"], finding["count"]), (BUG_LINE, count))


class WaysIn(Case):
    def assert_enters(self, *command: object) -> None:
        result = run(*command, "bug")
        self.assertEqual(result.stdout, "kernel 1\n", result.stderr)
        self.assert_found_the_bug(result)

    def test_static_runtime(self) -> None:
        self.assert_enters(linked("static"))

    def test_shared_runtime_even_if_stripped(self) -> None:
        result = run(linked("shared-stripped", "-cudart=shared", "-Xlinker=-s"), "bug")
        self.assertEqual((result.stdout, findings()[0]["kind"]), ("kernel 1\n", "api-error"))

    def test_shared_runtime_whose_rpath_finds_nvidias(self) -> None:
        rpath = f"-Xlinker=--disable-new-dtags,-rpath,{NVCC.parent.parent / 'lib64'}"
        self.assert_enters(linked("rpath", "-cudart=shared", rpath))

    @unless_thread_sanitizer("does not go with another")
    def test_with_address_sanitizer(self) -> None:
        self.assertEqual(run(linked("sanitized", "-Xcompiler=-fsanitize=address")).returncode, 0)

    @unless_thread_sanitizer("does not go with another")
    def test_a_finding_is_not_placed_in_a_sanitizer(self) -> None:
        source = SUBJECT.parents[1] / "programs/stream_order/staging_buffer_refilled.cu"
        run(commands.nvcc(source, "refilled", "-Xcompiler=-fsanitize=address"), options="--check all")
        self.assertEqual(findings()[0]["location"]["line"], commands.marked_lines(source)["FAULT"])

    def test_library_with_static_runtime(self) -> None:
        text = "int act(int, char**);\nint main(int n, char** w) { return act(n, w); }"
        self.assert_enters(host_program("user", text, linked("subject.so", "-shared")))

    def test_dlopened_library(self) -> None:
        self.assert_enters(loader(), linked("subject.so", "-shared"))

    def test_fault_while_dlopen_holds_the_loaders_lock(self) -> None:
        self.assertEqual(run("env", "TRAP=1", loader(), linked("subject.so", "-shared")).returncode, 9)

    def test_linked_against_ours(self) -> None:
        self.assert_found_the_bug(execute(direct(), "chdir", "bug", PTXEMU_OPTIONS="--report report.json"))
        self.assert_enters(direct())

    def test_moved_to_a_path_with_spaces_and_without_llvm(self) -> None:
        moved = WORK / "new place"
        shutil.copytree(LIB, moved / "lib", symlinks=True, ignore=shutil.ignore_patterns("*symbolizer*"))
        (moved / "bin").mkdir()
        result = execute(shutil.copy(PTXEMU, moved / "bin"), "run", "--", linked("static"), "bug")
        self.assertIn("in act: error: greet never ran", result.stderr)
        self.assertIn("libptxemu-symbolizer.so", result.stderr)

    def test_every_declared_entry_point_is_exported(self) -> None:
        header = (CUDA_INCLUDE / "cuda_runtime_api.h").read_text()
        declared = set(re.findall(r"^extern .*CUDARTAPI (cuda\w+)\(", header, re.MULTILINE))
        symbols = execute("nm", "-D", "--defined-only", LIB / "libcudart.so.13").stdout
        self.assertGreater(len(declared), 200)
        self.assertEqual(declared - set(re.findall(r"(\w+)@@libcudart.so.13", symbols)), set())


class NoWayIn(Case):
    def test_stripped_program(self) -> None:
        self.assert_says(run(linked("stripped", "-Xlinker=-s")), 2, "-cudart shared")

    def test_stripped_library(self) -> None:
        self.assert_says(run(loader(), linked("stripped.so", "-shared", "-Xlinker=-s")), 9, "-cudart shared")

    def test_not_a_cuda_program(self) -> None:
        self.assert_says(run("true"), 0, "nothing was checked")

    def test_bad_usage(self) -> None:
        self.assert_says(run("./absent"), 2, "cannot run ./absent")
        self.assert_says(run("true", options="--report r.txt"), 2, ".json, .sarif or .html")
        self.assert_says(run("true", options="--report /dev/null/r.json"), 2, "cannot write")
        self.assert_says(run("true", options="--suppress absent"), 2, "cannot read")
        self.assert_says(execute(PTXEMU, "run", "true"), 2, "expected --")
        self.assert_says(execute(PTXEMU, "walk"), 2, "no command 'walk'")
        self.assert_says(execute(direct(), PTXEMU_OPTIONS="--fill 3"), 2, "PTXEMU_OPTIONS: --fill")
        self.assert_says(execute(direct(), PTXEMU_OPTIONS="--on device"), 2, "ptxemu run --on device")


class Endings(Case):
    def test_a_quiet_clean_run_is_silent_and_printf_waits_for_a_synchronisation(self) -> None:
        result = run(linked("static"), "print", "fork", options="--quiet")
        self.assertEqual((result.returncode, result.stderr, findings()), (0, "", []))
        self.assertTrue(result.stdout.startswith("kernel 1\nbefore\nkernel 3\nafter\n"), result.stdout)

    def test_exit_status(self) -> None:
        self.assert_found_the_bug(run(linked("static"), "bug", "fail"), 7)
        self.assert_found_the_bug(run(linked("static"), "bug", options="--error-exitcode 42"), 42)
        self.assertEqual(run(linked("static"), "bug", options="--check none").returncode, 0)

    def test_suppression(self) -> None:
        (WORK / "known").write_text(f"api-error file:subject.cu:{BUG_LINE}\n")
        result = run(linked("static"), "bug", options="--suppress known")
        self.assert_says(result, 0, "ptxemu: no findings in 1 launch, 1 finding suppressed;")

    def test_findings_survive_under_run(self) -> None:
        self.assert_found_the_bug(run(linked("static"), "bug", "abort"), 128 + signal.SIGABRT)
        self.assert_found_the_bug(run(linked("static"), "bug", "_exit"))

    def test_findings_survive_without_run(self) -> None:
        for ending, status in [("abort", -signal.SIGABRT), ("_exit", 0)]:
            self.assert_found_the_bug(
                execute(direct(), "bug", ending, PTXEMU_OPTIONS=f"--report {REPORT}"), status
            )

    def test_children_add_to_one_report(self) -> None:
        self.assert_found_the_bug(run(linked("static"), "bug", "fork", "child", "child"), count=3)
        result = execute(direct(), "bug", "fork", "child", PTXEMU_OPTIONS=f"--report {REPORT}")
        self.assert_found_the_bug(result, count=2)

    def test_termination_reaches_the_program(self) -> None:
        command = [
            str(PTXEMU),
            "run",
            "--",
            "sh",
            "-c",
            f"{linked('static')} bug; echo waiting; exec sleep 100",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            assert process.stdout is not None
            self.assertIn("waiting\n", process.stdout)
            process.terminate()
            self.assertIn("[api-error]", process.communicate()[1])
        self.assertEqual(process.returncode, 128 + signal.SIGTERM)


if __name__ == "__main__":
    main()
