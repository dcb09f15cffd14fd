"""Tests `ptxemu inspect` on each kind of file."""

import functools
from pathlib import Path
from typing import Any

from commands import NVCC, WORK, Case, answer, execute, main, marked_lines, nvcc, ptxemu

SUBJECT = Path(__file__).resolve().with_name("subject.cu")
LINES = marked_lines(SUBJECT)
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"


@functools.cache
def object_file() -> Path:
    return nvcc(SUBJECT, "subject.o", "-c", "-Xcompiler=-fPIC", "--keep")


def linked(name: str, *flags: str) -> Path:
    result = execute(NVCC, "-arch=sm_90", object_file(), *flags, "-o", name)
    assert result.returncode == 0, result.stderr
    return WORK / name


def obstacles(inspection: Any) -> list[tuple[str, str]]:
    return [(each["kind"], each["name"]) for each in inspection["unsupported"]]


QUERY = ("instruction", "txq.num_samples.b32")
CALL = ("call", "cudaGraphicsUnregisterResource")


class Inspect(Case):
    def test_lists_kernels_with_signatures_and_places(self) -> None:
        inspection = answer("inspect", object_file())
        [module] = inspection["modules"]
        self.assertEqual(sorted(module["targets"]), ["compute_90", "sm_90"])
        self.assertEqual((module["ptx_target"], module["line_info"]), ("sm_90", True))
        kernels = {kernel["signature"]: kernel for kernel in inspection["kernels"]}
        self.assertEqual(
            {name: kernel["can_run"] for name, kernel in kernels.items()},
            {
                "plain(u64, b8[16])": True,
                "void count<1>(int*, unsigned long long)": False,
                "void count<2>(int*, unsigned long long)": False,
            },
        )
        plain = kernels["plain(u64, b8[16])"]
        self.assertEqual(plain["parameters"][1], {"type": "b8[16]", "offset": 8, "bytes": 16})
        self.assertEqual(plain["shared_bytes"], 256)
        self.assertEqual(plain["location"], {"file": str(SUBJECT), "line": LINES["PLAIN"]})

    def test_names_an_instruction_once_with_all_its_kernels(self) -> None:
        query = answer("inspect", object_file())["unsupported"][0]
        self.assertEqual(query["location"], {"file": str(SUBJECT), "line": LINES["QUERY"]})
        self.assertEqual(len(query["kernels"]), 2)
        self.assert_says(
            ptxemu("inspect", object_file()),
            1,
            f"subject.cu:{LINES['QUERY']}: txq.num_samples.b32 is not supported",
            "in count and 1 other kernel",
            "3 kernels; 2 things that cannot run",
        )

    def test_finds_only_the_calls_that_are_made_however_the_runtime_is_linked(self) -> None:
        files = (
            object_file(),
            linked("static"),
            linked("shared", "-cudart=shared"),
            linked("lib.so", "-shared"),
        )
        for file in files:
            with self.subTest(file.name):
                self.assertEqual(obstacles(answer("inspect", file)), [QUERY, CALL])

    def test_reads_fatbins_and_ptx(self) -> None:
        object_file()
        for name in "subject.fatbin", "subject.ptx":
            with self.subTest(name):
                inspection = answer("inspect", name)
                self.assertEqual((len(inspection["kernels"]), obstacles(inspection)), (3, [QUERY]))

    def test_says_that_a_stripped_program_has_no_way_in(self) -> None:
        self.assert_says(ptxemu("inspect", linked("stripped", "-Xlinker=-s")), 1, "-cudart shared")

    def test_links_relocatable_code(self) -> None:
        inspection = answer("inspect", nvcc(SUBJECT, "relocatable", "-rdc=true"))
        self.assertEqual((len(inspection["kernels"]), obstacles(inspection)), (3, [QUERY, CALL]))

    def test_names_machine_code_and_libraries(self) -> None:
        flags = "-gencode=arch=compute_90,code=sm_90", "-DCUBLAS", "-c"
        self.assertEqual(execute(NVCC, SUBJECT, *flags, "-o", "machine.o").returncode, 0)
        inspection = answer("inspect", "machine.o")
        self.assertEqual([kind for kind, _ in obstacles(inspection)], ["module", "call", "library"])
        self.assertEqual([kernel["can_run"] for kernel in inspection["kernels"]], [False] * 3)
        self.assertRegex(inspection["unsupported"][2]["message"], "cuBLAS.*: cublasUint8gemmBias$")

    def test_exits_0_when_all_can_run(self) -> None:
        (WORK / "fine.ptx").write_text(HEADER + ".entry k() { ret; }")
        self.assert_says(
            ptxemu("inspect", "fine.ptx"), 0, "k()", "without line info", "nothing that cannot run"
        )
        self.assert_says(ptxemu("inspect", "/bin/sh"), 0, "no device code")

    def test_lists_an_obstacle_once_for_hundreds_of_kernels(self) -> None:
        helper = ".extern .func missing();\n.func helper() { call missing; ret; }\n"
        kernels = "".join(
            f".entry k{i}() {{ {'call helper;' * (i % 2)} {'membar.gl;' * 20} ret; }}\n" for i in range(300)
        )
        (WORK / "many.ptx").write_text(HEADER + helper + kernels)
        inspection = answer("inspect", "many.ptx")
        self.assertEqual([kernel["can_run"] for kernel in inspection["kernels"]], [True, False] * 150)
        self.assertEqual([len(each["kernels"]) for each in inspection["unsupported"]], [150])

    def test_refuses_bad_input(self) -> None:
        (WORK / "broken.ptx").write_text(HEADER + ".entry k( {")
        (WORK / "text").write_text("hello")
        object_file()
        (WORK / "cut.fatbin").write_bytes((WORK / "subject.fatbin").read_bytes()[:200])
        self.assert_says(ptxemu("inspect", "broken.ptx"), 2, "broken.ptx:4:")
        for name in "text", "cut.fatbin", "absent", ".":
            with self.subTest(name):
                self.assert_says(ptxemu("inspect", name), 2, name)
        self.assert_says(ptxemu("inspect"), 2, "one file")


if __name__ == "__main__":
    main()
