"""Scripts that use the real PyTorch, Triton, CuPy and Numba. The third argument is their Python, and the fourth cmake.

recorded/ has scripts with what an H100 printed. cases/ has scripts with a bug, which FIXED in the environment mends.
A case's header gives the kind of its first finding, and words that the report must have. The finding is at the line
marked FAULT, and has a note at the one marked CAUSE.
"""

import functools
import json
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commands import NVCC, PTXEMU, WORK, Case, Finished, agree, execute, main, ptxemu, unless_thread_sanitizer

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PYTHON, CMAKE = sys.argv[3:5]
BUILD = PTXEMU.parent.parent

os.environ |= {
    "PATH": os.pathsep.join([str(Path(PYTHON).parent), str(NVCC.parent), os.environ["PATH"]]),
    "PYTHONPATH": "",
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPYCACHEPREFIX": str(BUILD / "python-cache"),
    "OMP_NUM_THREADS": "1",
    **{
        f"{name}_DIR": str(WORK / name)
        for name in ("TRITON_CACHE", "CUPY_CACHE", "NUMBA_CACHE", "TORCHINDUCTOR_CACHE", "TORCH_EXTENSIONS")
    },
}


def run(script: Path, *options: object, **variables: str) -> Finished:
    return execute(PTXEMU, "run", *options, "--", PYTHON, script, **variables)


def script(name: str, text: str) -> Path:
    path = WORK / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def header(path: Path, name: str) -> list[str]:
    return re.findall(rf"^# {name}: (.*)$", path.read_text(), re.MULTILINE)


def marked(path: Path, marker: str) -> set[tuple[str, int]]:
    lines = enumerate(path.read_text().splitlines(), 1)
    return {(path.name, number) for number, line in lines if line.endswith((f"# {marker}", f"// {marker}"))}


def place(location: dict) -> tuple[str, int]:
    return Path(location.get("file", "")).name, location.get("line", 0)


@unless_thread_sanitizer("cannot be loaded into Python")
class Recordings(Case):
    maxDiff = None

    def test_print_what_an_h100_did_and_have_no_finding(self) -> None:
        scripts = [path.with_suffix(".py") for path in sorted(HERE.glob("recorded/*.h100"))]
        with ThreadPoolExecutor(2) as pool:
            results = pool.map(lambda path: run(path, "--check", "all"), scripts)
        for path, result in zip(scripts, results, strict=True):
            with self.subTest(path.name):
                self.assert_says(result, 0, "no findings")
                recorded = path.with_suffix(".h100").read_text().splitlines()
                pairs = zip(recorded, result.stdout.splitlines(), strict=True)
                self.assertEqual([pair for pair in pairs if not agree(*pair)], [])


@unless_thread_sanitizer("cannot be loaded into Python")
class Cases(Case):
    def test_are_found_and_are_silent_once_mended(self) -> None:
        def both(path: Path) -> tuple[Finished, Finished]:
            options = ("--check", "all")
            return run(path, *options, "--report", f"{path.stem}.json"), run(path, *options, FIXED="1")

        scripts = sorted(HERE.glob("cases/*.py"))
        with ThreadPoolExecutor(2) as pool:
            results = pool.map(both, scripts)
        for path, (faulty, mended) in zip(scripts, results, strict=True):
            with self.subTest(path.name):
                self.assert_says(mended, 0, "no findings")
                self.assert_says(faulty, 1, *header(path, "says"))
                self.assertNotRegex(faulty.stderr, r"ceval|libtorch|ptxemu_glue|nvcc")
                first = json.loads((WORK / f"{path.stem}.json").read_text())["findings"][0]
                self.assertEqual([first["kind"]], header(path, "expect"), faulty.stderr)
                self.assertIn(place(first["location"]), marked(path, "FAULT"), faulty.stderr)
                if causes := marked(path, "CAUSE"):
                    self.assertTrue(causes & set(map(place, first["related"])), faulty.stderr)


@functools.cache
def example() -> Finished:
    shutil.copy(ROOT / "examples/softmax.py", WORK)
    return run(Path("softmax.py"), "--capture", "softmax.capture", "--report", "softmax.html")


@unless_thread_sanitizer("cannot be loaded into Python")
class Example(Case):
    def test_the_manual_shows_what_is_printed(self) -> None:
        page = (ROOT / "docs/python.md").read_text()
        shown = re.findall(r"^```text\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)[0]
        printed = example().stderr.replace(f"{WORK}/", "")
        for line in shown.splitlines():
            self.assertIn(line.removesuffix("..."), printed)

    def test_the_commands_know_the_scripts_names(self) -> None:
        self.assertEqual(example().returncode, 1)
        self.assertIn("out (float32, shape (3, 128)), after the launch", (WORK / "softmax.html").read_text())
        self.assert_says(ptxemu("replay", "softmax.capture", "--list"), 0, "lengths (int32, shape (3,))")
        why = ptxemu("trace", "why", "softmax.capture", "out[0, -1]")
        self.assert_says(why, 0, "out:f32[127]", "softmax.py:15", "aten::normal_", "softmax.py:18")
        self.assert_says(ptxemu("trace", "why", "softmax.capture", "out[3, 0]"), 2, "has no element [3, 0]")
        steps = script(
            "steps", "catch nan\nrun\nbt\ninfo args\nprint lengths[2]\nprint scores[2, 1] == scores[257]"
        )
        result = ptxemu("debug", "softmax.capture", "--batch", "--command", steps)
        self.assert_says(result, 0, "launched by <module> at softmax.py:21", "lengths = ", "= 5", "= true")

    def test_the_module_reads_a_capture_and_its_trace(self) -> None:
        self.assertEqual(example().returncode, 1)
        text = """
import numpy, ptxemu
launch, = ptxemu.read_capture("softmax.capture")
print(launch.arrays["lengths"].before(), numpy.isnan(launch.arrays["out"].after()).sum(1))
rows = ptxemu.read_trace("softmax.capture", "--block", "1", "--thread", "0")
print(rows[rows["class"] == "nan"][0]["line"], rows[rows["class"] == "inf"][0]["value"], ptxemu.is_running())
"""
        result = execute(PYTHON, script("reads.py", text), PYTHONPATH=str(BUILD / "lib/python"))
        self.assert_says(result, 0, "[128   0   5] [  0 128   0]", "14 -inf False")


@unless_thread_sanitizer("cannot be loaded into Python")
class Interpreter(Case):
    def test_a_users_sitecustomize_still_runs(self) -> None:
        own = script("site/sitecustomize.py", "OWNER = 'the user'")
        asks = script(
            "asks.py", "import sitecustomize, cupy; print(sitecustomize.OWNER, cupy.arange(5).sum())"
        )
        self.assert_says(run(asks, PYTHONPATH=str(own.parent)), 0, "the user 10")

    def test_nothing_is_imported_before_the_script_asks(self) -> None:
        asks = script(
            "lazy.py", "import sys; print({'torch', 'numpy', 'ptxemu_glue._native'} & {*sys.modules})"
        )
        self.assert_says(run(asks), 0, "set()")

    def test_tritons_spare_threads_do_not_race_with_a_store_in_place(self) -> None:
        text = """
import torch
import triton
import triton.language as tl


@triton.jit
def normalize(x, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + at, at < n, 0.0)
    tl.store(x + at, row / tl.sum(row), at < n)


x = torch.ones(8).cuda()
normalize[(1,)](x, 8, BLOCK=8)
assert x.tolist() == [0.125] * 8
"""
        self.assert_says(run(script("in_place.py", text)), 0, "no findings in 1 launch")

    def test_nor_if_they_branch_on_their_copies_or_reduce_them(self) -> None:
        text = """
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def squash(x, wide, WIDE: tl.constexpr):
    at = tl.arange(0, 32)
    row = tl.load(x + at)
    tl.store(x + at, libdevice.tanh(row) + tl.min(row.to(tl.int32)))
    if tl.sum(row) > 0:
        tl.store(wide + tl.arange(0, WIDE), 1.0)


x, wide = torch.ones(33).cuda()[1:], torch.ones(129).cuda()[1:]
"""
        self.assert_says(run(script("narrow.py", text + "squash[(1,)](x, wide, 32)")), 0, "no findings")
        self.assert_says(run(script("steers.py", text + "squash[(1,)](x, wide, 128)")), 1, "[race]")

    def test_a_triton_kernel_that_moves_elements_in_place_races(self) -> None:
        text = """
import torch
import triton
import triton.language as tl


@triton.jit
def copy(source, target, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(target + at, tl.load(source + at))


x = torch.arange(129.0).cuda()
copy[(1,)](x[:8], x[:8], BLOCK=8)
"""
        self.assert_says(run(script("same.py", text)), 0, "no findings in 1 launch")
        self.assert_says(run(script("shift.py", text + "copy[(1,)](x[1:], x, BLOCK=128)")), 1, "[race]")

    def test_so_does_one_whose_pointers_step_through_a_loop(self) -> None:
        text = """
import torch
import triton
import triton.language as tl


@triton.jit
def scale(source, target, rows, BLOCK: tl.constexpr):
    source += tl.arange(0, BLOCK)
    target += tl.arange(0, BLOCK)
    for _ in range(rows):
        tl.store(target, 2 * tl.load(source))
        source += 256
        target += 256


x = torch.arange(2048.0).cuda()
"""
        self.assert_says(run(script("rows.py", text + "scale[(1,)](x, x, 7, BLOCK=8)")), 0, "no findings")
        self.assert_says(run(script("slides.py", text + "scale[(1,)](x[1:], x, 7, BLOCK=128)")), 1, "[race]")

    def test_a_small_triton_tensor_races_in_place_if_a_larger_one_comes_of_it(self) -> None:
        text = """
import torch
import triton
import triton.language as tl


@triton.jit
def spread(x, wide, ROWS: tl.constexpr):
    at = tl.arange(0, 32)[None, :]
    value = tl.load(x + at)
    tl.store(x + at, value + 1)
    tl.store(wide + 32 * tl.arange(0, ROWS)[:, None] + at, value)


x, wide = torch.ones(33).cuda()[1:], torch.ones(129).cuda()[1:]
"""
        self.assert_says(run(script("one.py", text + "spread[(1,)](x, wide, 1)")), 0, "no findings")
        self.assert_says(run(script("four.py", text + "spread[(1,)](x, wide, 4)")), 1, "[race]")

    def test_triton_may_round_the_copies_of_a_sum_differently(self) -> None:
        text = """
import torch
import triton
import triton.language as tl


@triton.jit
def mix(x, weights, out):
    o = tl.arange(0, 2)[:, None, None]
    n = tl.arange(0, 32)[None, :, None]
    c = tl.arange(0, 64)[None, None, :]
    total = tl.sum(tl.load(x + n * 128 + o * 64 + c) * tl.load(weights + n * 2 + o), axis=0)
    tl.store(out + tl.arange(0, 32)[:, None] * 64 + tl.arange(0, 64)[None, :], total)


x, weights = torch.randn(32, 2, 64).cuda(), torch.randn(32, 2).cuda()
mix[(1,)](x, weights, torch.empty(32, 64, device="cuda"), num_warps=2)
"""
        self.assert_says(run(script("mix.py", text)), 0, "no findings")
        self.assert_says(run(script("mix.py", text), "--check", "all"), 0, "only hold copies")

    def test_a_triton_scalar_may_be_overwritten_if_only_scalars_come_of_it(self) -> None:
        text = """
import torch
import triton
import triton.language as tl


@triton.jit
def clear(x, first, SCALES: tl.constexpr):
    value = tl.load(x)
    tl.store(x + tl.arange(0, 32), value * tl.arange(0, 32) if SCALES else 0.0)
    tl.store(first, value)


x, first = torch.ones(32).cuda(), torch.ones(1).cuda()
"""
        self.assert_says(run(script("keeps.py", text + "clear[(1,)](x, first, False)")), 0, "no findings")
        self.assert_says(run(script("scales.py", text + "clear[(1,)](x, first, True)")), 1, "[race]")

    def test_a_nan_in_the_data_is_placed_at_the_first_operator_that_reads_it(self) -> None:
        text = """
import torch
x = torch.tensor([1.0, float("nan")]).cuda()
x.cpu(), x.nan_to_num().sum().item()
y = x * 2
y.sum().item()
"""
        self.assert_says(
            run(script("data.py", text)), 0, "data.py:5", "reads a NaN from the host", "1 warning"
        )

    def test_results_that_are_dropped_give_their_memory_back(self) -> None:
        text = """
import resource
import torch
x = torch.ones(1 << 22, device="cuda")
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
before = peak()
for _ in range(100):
    x + x
for size in range(1 << 20, 1 << 22, 1 << 13):
    x[:size] + 1
assert peak() - before < 800, f"{peak() - before} MB, of the 5,400 that were made"
"""
        self.assert_says(run(script("drops.py", text)), 0, "no findings")

    def test_tensors_that_are_freed_before_a_wait_leave_little_behind(self) -> None:
        text = """
import resource
import torch
x = torch.ones(16, device="cuda")
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
before = peak()
for _ in range(30_000):
    x + x
assert peak() - before < 2 * 30_000, f"{(peak() - before) / 30_000} KB for each"
"""
        self.assert_says(run(script("unawaited.py", text)), 0, "no findings")

    def test_an_operator_that_cannot_be_served_raises_with_its_name(self) -> None:
        text = "import torch; torch._cslt_compress(torch.ones(64, 64, device='cuda').half())"
        self.assert_says(run(script("lacks.py", text)), 1, "NotImplementedError", "aten::_cslt_compress")

    def test_a_sparse_or_quantised_operator_raises_too_and_the_device_goes_on(self) -> None:
        text = """
import torch
x = torch.eye(4, device="cuda")
for attempt in (
    lambda: torch.sparse.spsolve(x.to_sparse_csr(), x[0]),
    lambda: torch.quantize_per_tensor(x, 0.1, 0, torch.qint8),
):
    try:
        attempt()
    except NotImplementedError as error:
        print("raised", str(error).split()[3])
print("sum", x.sum().item())
"""
        said = ("raised aten::_spsolve", "raised aten::quantize_per_tensor", "sum 4.0")
        self.assert_says(run(script("layouts.py", text)), 1, *said)

    def test_operators_agree_with_the_cpu_in_each_mode(self) -> None:
        self.assert_says(run(HERE / "against_the_cpu.py"), 0, "no findings", "52 agree")

    def test_numba_links_its_libraries_though_we_ask_for_lines(self) -> None:
        text = """
import numpy
from numba import cuda
from numba.cuda import config
config.CUDA_ENABLE_NRT = True

@cuda.jit(device=True, debug=True, opt=False)
def second(values):
    return values[1]

@cuda.jit
def kernel(out, halves, nothing):
    out[0] = cuda.fp16.hexp2(halves[0])
    out[1] = len(nothing) + second(out[2:])

out = cuda.to_device(numpy.arange(4, dtype="f4"))
kernel[1, 1](out, cuda.to_device(numpy.full(1, 3, "f2")), ())
print(out.copy_to_host())
"""
        self.assert_says(run(script("links.py", text)), 0, "[8. 3. 2. 3.]", "no findings")

    def test_a_cache_that_was_filled_without_ptxemu_is_passed_over(self) -> None:
        fills = f"""
import runpy, triton
print(triton.runtime.cache.get_cache_manager("00").cache_dir)
kernel = runpy.run_path("{ROOT}/tests/triton/padded.py")["kernel"]
"""
        uses = """
import torch
scores, out = torch.ones(128, device="cuda"), torch.empty(128, device="cuda")
kernel[1, 1, 1](scores, torch.full((1,), 4, dtype=torch.int32, device="cuda"), out, 128)
print(out[:5].tolist())
"""
        self.assert_says(execute(PYTHON, script("fills.py", fills)), 0, str(WORK))
        self.assert_says(run(script("uses.py", fills + uses)), 0, "[0.25, 0.25, 0.25, 0.25, 0.0]")


@unless_thread_sanitizer("cannot be loaded into Python")
class Wheel(Case):
    def test_its_files_fail_the_tests_that_have_findings(self) -> None:
        site = WORK / "site-packages"
        shutil.copytree(ROOT / "python/ptxemu", site / "ptxemu")
        self.assert_says(execute(CMAKE, "--install", BUILD, "--component", "wheel", "--prefix", site), 0)
        tests = shutil.copy(HERE / "plugin_example.py", WORK / "test_example.py")
        command = (PYTHON, "-m", "pytest", "-p", "ptxemu.pytest_plugin", "-rA", "--ptxemu", tests)
        result = execute(*command, PYTHONPATH=str(site))
        outcomes = re.findall(r"^(PASSED|FAILED|ERROR) \S+::(\S+)", result.stdout, re.MULTILINE)
        self.assertEqual(
            {name: outcome for outcome, name in outcomes},
            {
                "test_clean": "PASSED",
                "test_nan[first]": "FAILED",
                "test_nan[again]": "FAILED",
                "test_never_waited_for": "FAILED",
                "test_clean_afterwards": "PASSED",
            },
            result.stdout + result.stderr,
        )
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, r"(?s)_ test_nan\[first\] _.*?test_example.py:\d+.*?NaN is born")


if __name__ == "__main__":
    main()
