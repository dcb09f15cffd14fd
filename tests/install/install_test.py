"""Installs ptxemu away from its build, and uses it as the examples do. The third argument is cmake."""

import functools
import json
import os
import re
import shutil
import sys
from pathlib import Path

from commands import NVCC, PTXEMU, WORK, Case, Finished, execute, main, ptxemu

BUILD = PTXEMU.parent.parent
CMAKE = Path(sys.argv[3])


def succeed(*command: object) -> str:
    result = execute(*command)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@functools.cache
def prefix() -> Path:
    succeed(CMAKE, "--install", BUILD, "--prefix", WORK / "first")
    return (WORK / "first").rename(WORK / "moved to ü")


@functools.cache
def demo() -> Path:
    succeed(NVCC, "-arch=sm_90", "-lineinfo", "-g", example("normalize.cu"), "-o", "demo")
    return WORK / "demo"


def example(name: str) -> Path:
    """A copy, since nvcc and CMake are not so sure of odd paths."""
    if not (WORK / "examples").exists():
        shutil.copytree(prefix() / "share/doc/ptxemu/examples", WORK / "examples")
    return WORK / "examples" / name


def build(name: str) -> Path:
    settings = (f"-DCMAKE_PREFIX_PATH={prefix()}", f"-DCMAKE_CUDA_COMPILER={NVCC}")
    succeed(CMAKE, "-S", example(name), "-B", name, "-G", "Ninja", *settings)
    succeed(CMAKE, "--build", name, "--parallel", 1)
    return WORK / name


def complete(line: str) -> set[str]:
    script = """source "$1"; read -ra COMP_WORDS <<<"$2."; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                _ptxemu ptxemu "${COMP_WORDS[-1]%.}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    file = prefix() / "share/bash-completion/completions/ptxemu"
    path = f"{prefix() / 'bin'}:{os.environ['PATH']}"
    return set(execute("bash", "-c", script, "bash", file, line, PATH=path).stdout.split())


class Installed(Case):
    def assert_runs_the_demo(self, root: Path) -> None:
        result: Finished = execute(root / "bin/ptxemu", "run", "--engine", "jit", "--", demo())
        self.assert_says(result, 1, "normalize.cu:22:3: error: NaN is born", "normalize.cu:43")
        self.assertTrue(os.access(root / "lib/ptxemu/lib/ptxemu-jit", os.X_OK))

    def test_a_moved_tree_runs_the_demo_and_never_looks_into_the_build(self) -> None:
        self.assert_runs_the_demo(prefix())
        self.assertEqual(sorted(path.name for path in (prefix() / "lib").iterdir()), ["cmake", "ptxemu"])
        binaries = [*prefix().glob("lib/ptxemu/bin/*"), *prefix().glob("lib/ptxemu/lib/**/*.so*")]
        for line in succeed("readelf", "-d", *binaries).splitlines():
            if "PATH)" in line:
                self.assertNotIn(str(BUILD), line)

    def test_the_packages_run_the_demo(self) -> None:
        succeed(CMAKE.with_name("cpack"), "--config", BUILD / "CPackConfig.cmake", "-B", "packages")
        (archive,), (package,) = WORK.glob("packages/*.tar.gz"), WORK.glob("packages/*.deb")
        succeed("tar", "xf", archive)
        self.assert_runs_the_demo(WORK / archive.name.removesuffix(".tar.gz"))
        succeed("dpkg-deb", "--extract", package, "root")
        self.assert_runs_the_demo(WORK / "root/usr")
        self.assertIn("libstdc++6", succeed("dpkg-deb", "--field", package, "Depends"))

    def test_the_man_page_and_completion_have_every_option(self) -> None:
        commands = re.findall(r"^  (\w+) ", ptxemu("--help").stdout, re.MULTILINE)
        self.assertEqual(complete("ptxemu "), set(commands))
        page = (prefix() / "share/man/man1/ptxemu.1").read_text().replace("\\-", "-")
        sections = dict(re.findall(r"^\.SS (\w+)\n(.*?)(?=^\.S[SH])", page, re.MULTILINE | re.DOTALL))
        self.assertEqual(list(sections), commands)
        for command in commands:
            options = set(re.findall(r"^  (--[\w-]+)", ptxemu(command, "--help").stdout, re.MULTILINE))
            self.assertEqual(set(re.findall(r"\\fB\\&(--[\w-]+)", sections[command])), options)
            self.assertEqual(complete(f"ptxemu {command} --"), options | {"--help"})
        self.assertEqual(complete("ptxemu trace s"), {"show", "stats"})
        self.assertEqual(complete("ptxemu run --fill "), {"zero", "nan", "random"})

    def test_a_ctest_project_passes_and_then_catches_a_bug_that_its_assertions_miss(self) -> None:
        folder = build("project")
        ctest = (CMAKE.with_name("ctest"), "--test-dir", folder, "--output-on-failure")
        self.assert_says(execute(*ctest), 0, "0 tests failed out of 4")

        source = example("project") / "smooth.cu"
        source.write_text(source.read_text().replace("i < count", "i <= count"))
        succeed(CMAKE, "--build", folder, "--parallel", 1)
        result = execute(*ctest)
        self.assertIn("4 tests failed out of 4", result.stdout)
        self.assertNotIn("[  FAILED  ]", result.stdout)
        self.assert_says(ptxemu("merge", *folder.glob("reports/*.json"), "--report", "all.sarif"), 1)
        (found,) = json.loads((WORK / "all.sarif").read_text())["runs"][0]["results"]
        self.assertEqual(found["ruleId"], "out-of-bounds")
        self.assertEqual(found["locations"][0]["physicalLocation"]["region"]["startLine"], 5)

    def test_a_check_written_with_the_library(self) -> None:
        succeed(NVCC, "-arch=sm_90", "-lineinfo", "-ptx", example("normalize.cu"))
        program = build("check") / "cancellation"
        found = r"normalize.cu:20: in thread 1, a term of -1.0267\de\+06 cancels to -0.3125\n"
        result = execute(program, "normalize.ptx")
        self.assertRegex(result.stdout, found)
        self.assert_says(result, 0, "normalize.cu:22:3: error: NaN is born", "mean is 1.029")
        self.assert_says(execute(program, example("normalize.cu")), 2, "normalize.cu:")


if __name__ == "__main__":
    main()
