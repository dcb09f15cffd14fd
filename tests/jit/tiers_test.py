"""When code is compiled, where it is kept, and what happens when it cannot be."""

import shutil
import time
from pathlib import Path

from commands import PTXEMU, WORK, Case, Finished, execute, main, nvcc

PROGRAM = nvcc(Path(__file__).with_name("subject.cu"), "subject", "-O2")


def run(cache: Path, engine: str, turns: int = 100, ptxemu: Path = PTXEMU) -> Finished:
    return execute(ptxemu, "run", "--engine", engine, "--", PROGRAM, turns, PTXEMU_CACHE=str(cache))


def images(cache: Path) -> list[Path]:
    return list(cache.glob("llvmcache-" + "?" * 32))


def without_compiler(name: str) -> Path:
    for folder in ("bin", "lib"):
        leave_out = shutil.ignore_patterns("ptxemu-jit")
        shutil.copytree(PTXEMU.parents[1] / folder, WORK / name / folder, symlinks=True, ignore=leave_out)
    return WORK / name / "bin/ptxemu"


BARE = without_compiler("bare")


class Tiers(Case):
    def test_a_hot_kernel_is_compiled_unseen(self) -> None:
        cache = WORK / "hot"
        self.assert_says(run(cache, "auto", 3_000_000), 0)
        deadline = time.monotonic() + 120
        while not images(cache) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertEqual(len(images(cache)), 1)
        self.assert_says(run(cache, "auto", 3_000_000), 0)

    def test_the_interpreter_compiles_nothing(self) -> None:
        self.assert_says(run(WORK / "none", "interpreter", 1_000_000), 0)
        self.assertFalse((WORK / "none").exists())

    def test_without_the_compiler_the_interpreter_serves(self) -> None:
        self.assert_says(run(WORK / "empty", "auto", 1_000_000, BARE), 0)
        self.assert_says(
            run(WORK / "empty", "jit", ptxemu=BARE), 3, "cannot compile", "LLVM", "[unsupported]"
        )

    def test_a_function_that_is_too_large_fails_only_when_code_is_demanded(self) -> None:
        head = ".version 8.0\n.target sm_90\n.address_size 64\n.entry huge() { .reg .b32 %r; mov.b32 %r, 0;\n"
        (WORK / "huge.ptx").write_text(head + "add.u32 %r, %r, 1;\n" * 50_001 + "}\n")
        launch = (PTXEMU, "launch", "huge.ptx", "--grid-dim", 1, "--block-dim", 1, "--engine")
        self.assert_says(execute(*launch, "auto"), 0)
        self.assert_says(execute(*launch, "jit"), 1, "cannot compile: huge has over 50000 instructions")

    def test_kept_code_needs_no_compiler_unless_it_is_damaged(self) -> None:
        cache = WORK / "kept"
        self.assert_says(run(cache, "jit"), 0)
        self.assert_says(run(cache, "jit", ptxemu=BARE), 0)
        [image] = images(cache)
        whole = image.read_bytes()
        for damaged in (b"", whole[:-1], whole[:100] + bytes([whole[100] ^ 1]) + whole[101:]):
            image.write_bytes(damaged)
            self.assert_says(run(cache, "jit", ptxemu=BARE), 3, "cannot compile")
        self.assert_says(run(cache, "jit"), 0)
        self.assertEqual(image.read_bytes(), whole)

    def test_a_folder_that_others_can_write_to_is_not_used(self) -> None:
        cache = WORK / "open"
        self.assert_says(run(cache, "jit"), 0)
        cache.chmod(0o777)
        self.assert_says(run(cache, "jit", ptxemu=BARE), 3, "cannot compile")


main()
