#!/usr/bin/env python3
"""Tests programs that are built in several steps, or as they run. Arguments: ptxemu, nvcc, CUDA's headers.

The expected floats are an H100's.
"""

import functools
import json
import re
import shutil
import sys
import unittest
from pathlib import Path
from typing import Any

import commands
from commands import LINK_FLAGS, NVCC, PTXEMU, WORK, execute, main, unless_thread_sanitizer

CUDA_INCLUDE = Path(sys.argv[3]).resolve()
DRIVER = PTXEMU.parent.parent / "lib" / "driver"
CUDA_LIB = CUDA_INCLUDE.parent / "lib"
HERE = Path(__file__).resolve().parent

Json = dict[str, Any]


make = functools.cache(commands.make)


def nvcc(name: str, *words: object) -> Path:
    return make(name, NVCC, "-arch=sm_90", *words)


def ptxemu(command: str, *words: object) -> tuple[str, list[Json]]:
    """Standard output, and the findings."""
    report = WORK / "report.json"
    report.unlink(missing_ok=True)
    result = execute(PTXEMU, command, "--report", report, *words)
    assert report.exists(), result.stderr
    return result.stdout, json.loads(report.read_text())["findings"]


def line_of(source: str, comment: str) -> int:
    return next(
        n for n, line in enumerate((HERE / source).read_text().splitlines(), 1) if f"// {comment}" in line
    )


def summary(findings: list[Json]) -> list[tuple[str, int]]:
    return [(finding["kind"], finding["location"]["line"]) for finding in findings]


def related(finding: Json, role: str) -> int:
    return int(next(place["line"] for place in finding["related"] if place["role"] == role))


def part(number: int, flag: str = "-lineinfo") -> Path:
    return nvcc(f"part{number}{flag}.o", "-rdc=true", "-c", flag, f"-DPART={number}", HERE / "parts.cu")


def parts() -> Path:
    return nvcc("parts", "-rdc=true", part(1), nvcc("libparts.a", "-lib", part(2), part(3)))


class SeparateCompilation(unittest.TestCase):
    OUTPUT = "part 1\npart 2\npart 3\ncudaSuccess {} 0x1.eb852p-27\n"

    def test_object_and_static_library(self) -> None:
        self.assertEqual(
            ptxemu("run", "--check=race,default", "--", parts()), (self.OUTPUT.format("0x1.0ea6p-1"), [])
        )

    def test_only_the_file_with_debug_information_is_not_fused(self) -> None:
        program = nvcc("mixed", "-rdc=true", part(1), part(2, "-G"), part(3))
        self.assertEqual(ptxemu("run", "--", program), (self.OUTPUT.format("0x1p-1"), []))

    def test_bug_in_a_child_is_found_traced_and_replayed(self) -> None:
        bug = [("out-of-bounds", line_of("parts.cu", "BUG"))]
        _, findings = ptxemu("run", "--capture=linked", "--trace=linked.trace", "--", parts(), "bug")
        self.assertEqual(summary(findings), bug)
        self.assertEqual(related(findings[0], "launch"), line_of("parts.cu", "LAUNCH"))
        self.assertEqual(summary(ptxemu("replay", "linked")[1]), bug)
        self.assertIn("store<<<", execute(PTXEMU, "trace", "show", "linked.trace").stdout)


class DeviceHeap(unittest.TestCase):
    def run_mistake(self, number: int, *options: str) -> tuple[str, list[Json]]:
        return ptxemu("run", *options, "--", nvcc("heap", "-lineinfo", HERE / "heap.cu"), number)

    def test_no_mistake(self) -> None:
        self.assertEqual(self.run_mistake(0, "--check=all"), ("3\n", []))

    def test_each_mistake(self) -> None:
        mistakes = re.findall(r"// (\d): (\S+)", (HERE / "heap.cu").read_text())
        self.assertEqual(len(mistakes), 5)
        for number, kind in mistakes:
            with self.subTest(number):
                _, findings = self.run_mistake(int(number))
                self.assertEqual(summary(findings), [(kind, line_of("heap.cu", f"{number}:"))])
                if kind == "use-after-free":
                    for role in ("allocation", "free"):
                        self.assertEqual(related(findings[0], role), line_of("heap.cu", role))

    def test_a_later_launch_replays_alone(self) -> None:
        _, findings = self.run_mistake(1, "--capture=heap.capture")
        self.assertEqual(summary(ptxemu("replay", "heap.capture", "--launch=1")[1]), summary(findings))


@unittest.skipUnless((CUDA_INCLUDE / "nvJitLink.h").exists(), "the toolkit lacks NVRTC or nvJitLink")
class RuntimeCompilation(unittest.TestCase):
    RESULT = "0x1.d9999ap+3"

    def jit(self) -> Path:
        libraries = ["-lcuda", "-l:libnvrtc.so.13", "-l:libnvJitLink.so.13"]
        folders = [f"-I{CUDA_INCLUDE}", f"-L{DRIVER}", f"-L{CUDA_LIB}", f"-Wl,-rpath,{CUDA_LIB},-z,now"]
        return make("jit", "g++", *LINK_FLAGS, "-std=c++17", "-g", HERE / "jit.cpp", *folders, *libraries)

    def test_cubins_carry_their_ptx_even_through_a_file(self) -> None:
        ways = ["PTX", "cubin, in ELF", "linked, in ELF", "optimised, in ELF"]
        output = "".join(f"{way}: {self.RESULT}\n" for way in ways)
        self.assertEqual(ptxemu("run", "--check=all", "--", self.jit(), "kept"), (output, []))

        output, (finding,) = ptxemu("run", "--", self.jit(), "kept", 9)
        self.assertEqual(output, f"cached, in ELF: {self.RESULT}\n")
        self.assertEqual(
            (Path(finding["location"]["file"]).name, finding["location"]["line"]), ("apply.cu", 3)
        )
        self.assertEqual({place["call"] for place in finding["related"]}, {"cuMemAlloc", "cuLaunchKernel"})

    def test_cubin_from_ptxas_runs_only_with_line_information(self) -> None:
        (WORK / "apply.cu").write_text(
            'extern "C" __global__ void apply(float* out) { out[threadIdx.x] = threadIdx.x * 0.7f * 3 + 0.1f; }'
        )
        source = nvcc("apply.ptx", "-ptx", "-lineinfo", "apply.cu")
        lined = nvcc("lined.cubin", "-cubin", "-lineinfo", source)
        self.assertEqual(ptxemu("run", "--", self.jit(), lined), (f"cached, in ELF: {self.RESULT}\n", []))
        (WORK / "bare.ptx").write_text(
            ".version 8.0\n.target sm_90\n.address_size 64\n.entry apply() { ret; }"
        )
        _, (finding,) = ptxemu("run", "--", self.jit(), nvcc("bare.cubin", "-cubin", "bare.ptx"))
        self.assertIn("only machine code", finding["message"])


@unittest.skipUnless(shutil.which("clang++"), "there is no clang")
class Clang(unittest.TestCase):
    def test_its_ptx_and_its_registration(self) -> None:
        # A step at a time, since an older clang cannot drive a newer toolkit's programs.
        clang = ["clang++", "-xcuda", "-nocudainc", "-nocudalib", "--cuda-gpu-arch=sm_80", "-O2", "-w"]
        clang += ["-gline-tables-only", "-Xclang", "-target-sdk-version=11.5", f"-I{CUDA_INCLUDE}"]
        source = HERE / "clang.cu"
        version = ["-Xclang", "-target-feature", "-Xclang", "+ptx70"]
        make("clang.ptx", *clang, source, "--cuda-device-only", "-S", *version)
        execute(
            NVCC.with_name("fatbinary"), "--create=clang.fatbin", "--image3=kind=ptx,sm=80,file=clang.ptx"
        )
        fatbin = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang", "clang.fatbin"]
        host = make("clang.o", *clang, source, "--cuda-host-only", "-c", *fatbin)
        program = make("clang", "clang++", *LINK_FLAGS, host, f"-L{DRIVER.parent}", "-lcudart")
        output, findings = ptxemu("run", "--", program, "bug")
        self.assertEqual(output, "6300 2016\n")
        self.assertEqual(summary(findings), [("out-of-bounds", line_of("clang.cu", "BUG"))])


class Library(unittest.TestCase):
    def test_exports_all_that_the_header_declares(self) -> None:
        declared = set(re.findall(r"CUDAAPI (cu\w+)\(", (CUDA_INCLUDE / "cuda.h").read_text()))
        exported = set(execute("nm", "-D", "--defined-only", DRIVER / "libcuda.so.1").stdout.split())
        self.assertGreater(len(declared), 400)
        self.assertEqual(declared - exported, set())

    @unless_thread_sanitizer("cannot be loaded into Python")
    def test_is_found_by_name_and_says_what_it_lacks(self) -> None:
        script = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuGreenCtxCreate())"
        output, (finding,) = ptxemu("run", "--", sys.executable, "-c", script)
        self.assertEqual((output, finding["message"]), ("801\n", "cuGreenCtxCreate is not supported"))


if __name__ == "__main__":
    main()
