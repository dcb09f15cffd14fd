"""Tests `ptxemu launch` on PTX that clang, Numba and Triton produced, against NumPy."""

import struct
from pathlib import Path

import numpy as np
from commands import NVCC, WORK, Case, Finished, answer, main, make, ptxemu

HERE = Path(__file__).resolve().parent
CLEAN = "ptxemu: no findings in 1 launch; checks off: leak\n"
RANDOM = np.random.default_rng(1)


def save(name: str, array: np.ndarray) -> np.ndarray:
    np.save(WORK / name, array)
    return array


def load(name: str) -> np.ndarray:
    return np.load(WORK / name)


def launch(file: str, options: str, *arguments: str) -> Finished:
    return ptxemu("launch", HERE / file, *options.split(), "--", *arguments)


def scale(*arguments: str, threads: int = 6) -> Finished:
    return launch("clang.ptx", f"--kernel weigh_once --grid-dim 1 --block-dim {threads}", *arguments)


class Compilers(Case):
    def test_clang_with_a_struct_and_variables(self) -> None:
        values = save("values.npy", RANDOM.integers(-999, 999, (5, 50), np.int32))
        weights = save("weights.npy", RANDOM.integers(-9, 9, 50, np.int32))
        options = "--kernel weigh --grid-dim 5 --block-dim 64"
        options += " --variable weights=weights.npy --variable total=out:s64[1]:total.npy"
        result = launch("clang.ptx", options, "struct:s8:-1,values.npy,s16:50", "0.5", "out:f64[5]:sums.npy")
        self.assertEqual((result.returncode, result.stderr), (0, CLEAN))
        np.testing.assert_array_equal(load("sums.npy"), -0.5 * (values @ weights), strict=True)
        self.assertEqual(load("total.npy").tolist(), [(values @ weights).sum()])

    def test_numba(self) -> None:
        image = save("image.npy", RANDOM.random((19, 23), np.float32))
        arguments = ("numba:in:image.npy", "0.25", "numba:out:f32[17,23]:smooth.npy")
        result = launch("numba.ptx", "--grid-dim 3,3 --block-dim 8,8", *arguments)
        self.assertEqual((result.returncode, result.stderr), (0, CLEAN))
        expected = np.sqrt(image[1:-1] + np.float32(0.25) * (image[:-2] + image[2:]))
        np.testing.assert_array_equal(load("smooth.npy"), expected, strict=True)

    def test_a_finding_names_the_python_line(self) -> None:
        save("negative.npy", -np.ones((3, 1), np.float32))
        arguments = ("numba:negative.npy", "1", "numba:out:f32[1,1]")
        report = answer("launch", HERE / "numba.ptx", "--grid-dim=1", "--block-dim=3", "--", *arguments)
        ((kind, place),) = [(finding["kind"], finding["location"]) for finding in report["findings"]]
        self.assertEqual(kind, "nan")
        self.assertIn("math.sqrt", (HERE / place["file"]).read_text().splitlines()[place["line"] - 1])

    def test_triton(self) -> None:
        x = save("x.npy", RANDOM.normal(3, 2, (7, 100)).astype(np.float16)).astype(np.float64)
        arguments = ("x.npy", "out:f32[7,100]:z.npy", "100", "null", "null")
        result = launch("triton.ptx", "--grid-dim 7 --shared-bytes 16", *arguments)
        self.assertEqual((result.returncode, result.stderr), (0, CLEAN))
        expected = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        np.testing.assert_allclose(load("z.npy"), expected, atol=1e-6, rtol=1e-6)


class Arrays(Case):
    def test_as_people_save_them(self) -> None:
        plain = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
        for array in plain, np.asfortranarray(plain), plain.astype(">f4"), plain.astype(">c8")[:1]:
            save("ü a.npy", array)
            self.assert_says(scale("inout:ü a.npy:new/b.npy", "2", threads=24), 0)
            np.testing.assert_array_equal(load("new/b.npy"), 2 * array)
            np.testing.assert_array_equal(load("ü a.npy"), array)

    def test_scalars(self) -> None:
        (WORK / "three.bin").write_bytes(struct.pack("<f", 3))
        for word in (
            "3",
            "f32:3e0",
            "f32:0x40400000",
            "bytes:00004040",
            "raw:three.bin",
            "struct:u16:0,bf16:3",
        ):
            save("a.npy", np.ones(6, np.float32))
            self.assert_says(scale("inout:a.npy", word), 0)
            self.assertEqual(load("a.npy").tolist(), [3] * 6)

    def test_unwritten_and_short_arrays_are_found(self) -> None:
        self.assert_says(scale("out:f32[6]", "1"), 1, "nothing has written")
        self.assert_says(scale("zeros:f32[5]", "1"), 1, "out-of-bounds")

    def test_a_fault_leaves_the_file_alone(self) -> None:
        before = save("kept.npy", np.ones(5))
        arguments = ("struct:s8:1,null,s16:9", "1", "inout:kept.npy")
        result = launch("clang.ptx", "--kernel=^weigh$ --grid-dim 5 --block-dim 64", *arguments)
        self.assert_says(result, 1, "illegal-address")
        np.testing.assert_array_equal(load("kept.npy"), before)

    def test_a_launch_can_be_captured(self) -> None:
        options = "--kernel weigh_once --grid-dim 1 --block-dim 6 --capture one"
        self.assert_says(launch("clang.ptx", options, "zeros:f32[6]", "inf"), 1, "[nan]")
        self.assert_says(ptxemu("replay", "one"), 1, "[nan]", "same bits")


class BadInput(Case):
    def test_wrong_arguments_show_the_signature(self) -> None:
        signature = "weigh_once(.u64, .f32)"
        self.assert_says(scale("zeros:f32[6]"), 2, "expected 2 arguments, not 1", signature)
        self.assert_says(scale("zeros:f32[6]", "f64:1"), 2, "argument 1 takes 4 bytes", signature)
        self.assert_says(scale("1.5", "1"), 2, "not a value of type u64", signature)
        self.assert_says(scale("null", "s32:2147483648"), 2, "not a value of type s32")

    def test_types_that_contradict_the_signature(self) -> None:
        ptx = make("typed.ptx", NVCC, "-arch=sm_90", "-ptx", HERE / "typed.cu")
        for dtype in "f2", "f4", "f8", "i4", "i8", "u1", "u2", "c8":
            save(f"{dtype}.npy", np.zeros(4, dtype))
        right = ["f4.npy", "i8.npy", "f4.npy", "f2.npy", "f8.npy", "i4.npy", "1", "1"]
        for index, word, says in [
            (0, "f4.npy", ""),
            (0, "c8.npy", ""),
            (0, "out:u8[16]", ""),
            (0, "struct:f8.npy", ""),
            (3, "u2.npy", ""),
            (0, "f8.npy", "'f8.npy' holds f64, and the kernel takes float const*"),
            (0, "i4.npy", "holds s32"),
            (0, "u1.npy", "holds u8"),
            (0, "out:f64[4]:new.npy", "holds f64"),
            (1, "i4.npy", "takes unsigned long long*"),
            (2, "inout:f8.npy", "takes float4*"),
            (3, "f4.npy", "takes __half*"),
            (6, "f32:1", "is f32, and the kernel takes int"),
            (7, "s64:1", "is s64, and the kernel takes double"),
            (7, "f8.npy", "is an array"),
        ]:
            words = [*right[:index], word, *right[index + 1 :]]
            with self.subTest(word):
                self.assert_says(
                    launch(str(ptx), "--grid-dim 1 --block-dim 1", *words), 2 if says else 0, says
                )
        arrays = ("numba:zeros:f64[3,1]", "1", "numba:out:f32[1,1]")
        self.assert_says(launch("numba.ptx", "--grid-dim 1 --block-dim 1", *arrays), 2, "holds f64")
        self.assert_says(scale("zeros:f32[6]", "s32:1"), 2, "is s32, and the kernel takes .f32")

    def test_launches(self) -> None:
        self.assert_says(launch("clang.ptx", "--grid-dim 1 --block-dim 1"), 2, "weigh; weigh_once")
        self.assert_says(scale("null", "1", threads=1025), 2, "would refuse")
        self.assert_says(launch("triton.ptx", "--grid-dim 1 --block-dim 32"), 2, "requires")

    def test_files(self) -> None:
        save("whole.npy", np.ones(6, np.float32))
        whole = (WORK / "whole.npy").read_bytes()
        for contents, says in [
            (whole[:-1], "shorter than"),
            (whole[:40], "damaged header"),
            (whole.replace(b"(6,)", b"(-6)"), "damaged header"),
            (whole.replace(b"<f4", b"<U1"), "no number"),
            (b"1 2 3 4 5 6 7 8", "not a .npy"),
        ]:
            (WORK / "bad.npy").write_bytes(contents)
            self.assert_says(scale("bad.npy", "1"), 2, says)

    def test_nothing_else_is_overwritten(self) -> None:
        (WORK / "notes").write_text("mine")
        self.assert_says(scale("out:f32[6]:notes", "1"), 2, "is not a .npy file")
        self.assertEqual((WORK / "notes").read_text(), "mine")


main()
