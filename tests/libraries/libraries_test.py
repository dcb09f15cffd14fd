"""Library calls in each command, and the ways in which a program may come by NVIDIA's libraries."""

import functools
import json
import sys
from pathlib import Path

from commands import PTXEMU, WORK, Case, answer, main, make, marked_lines, nvcc, ptxemu, without_steps

HERE = Path(__file__).resolve().parent
LINES = marked_lines(HERE / "subject.cu")
ROOTS = [number**0.5 for number in range(16)]
RESULT = f"{sum(ROOTS[1 + 4 * k] * ROOTS[4 + k] for k in range(4)):.3f}\n"


@functools.cache
def subject() -> Path:
    return nvcc(HERE / "subject.cu", "subject", "-lcublas")


@functools.cache
def recorded(scene: str) -> str:
    options = ["--trace", f"{scene}.trace", "--capture", scene, "--report", f"{scene}.json"]
    ptxemu("run", *options, "--", subject(), scene)
    return scene


@functools.cache
def impostor() -> Path:
    """Plays NVIDIA's cuBLAS on a machine without a GPU."""
    names = ["cublasCreate_v2", "cublasGetVersion_v2", "cublasSgemm_v2", "cublasSscal_v2"]
    (WORK / "real").mkdir()
    body = "{ volatile int a = 1, b = a, c = b; return c; }"
    (WORK / "real.c").write_text("".join(f"int {name}(void) {body}\n" for name in names))
    make("real.o", "gcc", "-c", "-fPIC", "real.c")
    return make(
        "real/libcublas.so.13", "gcc", "-shared", "real.o", "-Wl,-soname,libcublas.so.13,--default-symver"
    )


class Commands(Case):
    def test_the_closing_line_counts_calls(self) -> None:
        result = ptxemu("run", "--", subject())
        self.assert_says(result, 0, "no findings in 2 launches and 2 library calls")
        self.assertEqual(result.stdout, RESULT)

    def test_a_replay_finds_what_the_run_did(self) -> None:
        found = json.loads((WORK / f"{recorded('fresh')}.json").read_text())["findings"]
        self.assertEqual([each["location"]["line"] for each in found], [LINES["PRODUCT"]])
        self.assertEqual(answer("replay", "fresh")["findings"], found)
        self.assert_says(ptxemu("replay", "fresh"), 1, "same bits", "come from the capture")

    def test_a_long_strided_vector_replays(self) -> None:
        self.assertEqual(answer("replay", recorded("strided"))["findings"], [])

    def test_why_follows_a_nan_through_calls(self) -> None:
        question = ["arg1:f32[4]", "--launch", 1]
        nodes = answer("trace", "why", f"{recorded('nan')}.trace", *question)["nodes"]
        lines = [LINES[mark] for mark in ("TWICE", "SCALING", "PRODUCT", "FILL")]
        self.assertEqual([node["location"]["line"] for node in nodes[:4]], lines)
        self.assertEqual([node["kind"] for node in nodes[:4]], ["line", "library", "library", "line"])
        self.assertEqual(
            without_steps(answer("trace", "why", "nan", *question)["nodes"]), without_steps(nodes)
        )

    def test_why_follows_only_a_row_and_a_column(self) -> None:
        result = ptxemu("trace", "why", recorded("plain"), "arg1:f32[5]", "--launch", 1)
        self.assert_says(result, 0, "cublasSgemm wrote C:f32[5]", "7 times, elements 1 to 13")

    def test_a_trace_shows_each_operand(self) -> None:
        result = ptxemu("trace", "show", f"{recorded('plain')}.trace")
        self.assert_says(result, 0, "cublasSgemm: read A (f32[4 x 4] at", "write C (f32[4 x 4] at")

    def test_the_debugger_lists_calls_and_names_their_writes(self) -> None:
        commands = ["info launches", "launch 1", "watch arg0:f32[5]", "reverse-continue"]
        words = [word for command in commands for word in ("--ex", command)]
        result = ptxemu("debug", recorded("plain"), "--batch", *words)
        self.assert_says(result, 0, f"subject.cu:{LINES['SCALING']}\n", "is written by cublasSgemm")

    def test_any_number_of_threads_gives_the_same_bits(self) -> None:
        outputs = [ptxemu("run", "--threads", count, "--", subject(), "large").stdout for count in (1, 2, 7)]
        self.assertRegex(outputs[0], r"^[0-9a-f]+\n$")
        self.assertEqual(outputs, outputs[:1] * 3)


class WaysIn(Case):
    def check(self, name: str, *flags: str) -> None:
        result = ptxemu("run", "--", nvcc(HERE / "subject.cu", name, *flags))
        self.assert_says(result, 0, "2 library calls")
        self.assertEqual(result.stdout, RESULT)

    def test_a_search_path_of_the_program(self) -> None:
        folder = impostor().parent
        self.check("rpath", f"-Xlinker={impostor()},--disable-new-dtags,-rpath={folder}")

    def test_a_library_that_is_linked_statically(self) -> None:
        impostor()
        self.check("static", "real.o")

    def test_a_library_that_is_opened_by_its_path(self) -> None:
        script = f"""from ctypes import *
blas, handle, version = CDLL({str(impostor())!r}), c_void_p(), c_int()
print(blas.cublasCreate_v2(byref(handle)), blas.cublasGetVersion_v2(handle, byref(version)), version.value // 10000)
"""
        self.assertEqual(ptxemu("run", "--", sys.executable, "-c", script).stdout, "0 0 13\n")

    def test_handles_of_libraries_that_compute_nothing(self) -> None:
        script = """from ctypes import *
dnn, handle = CDLL("libcudnn.so.9"), c_void_p()
print(dnn.cudnnCreate(byref(handle)), dnn.cudnnConvolutionForward(handle))
"""
        result = ptxemu("run", "--", sys.executable, "-c", script)
        self.assert_says(result, 1, "0 3000\n", "cudnnConvolutionForward is not supported")

    def test_openblas_is_hidden(self) -> None:
        script = f"""from ctypes import *
library = CDLL({str(PTXEMU.parent.parent / "lib/stand-ins/libcublas.so.13")!r})
print([hasattr(library, name) for name in ("cublasSgemm_v2", "sgemm_", "LAPACKE_sgetrf")])
"""
        self.assertEqual(ptxemu("run", "--", sys.executable, "-c", script).stdout, "[True, False, False]\n")


if __name__ == "__main__":
    main()
