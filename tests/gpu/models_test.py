"""--gpu: what each model says it is, how it rounds, and what Blackwell's tensor memory needs."""

import functools
from collections import defaultdict
from pathlib import Path

import commands
import numpy as np
from commands import NVCC, WORK, answer, make, marked_lines, ptxemu

HERE = Path(__file__).parent / "models"
ORDERED = HERE.parents[1] / "programs" / "blackwell" / "ordered_product.cu"

# A block takes one row of A, one column of B and one element of C. Each of its lanes has 8 words.
KERNEL = """.version 8.7
.target {target}
.address_size 64
.visible .entry k(.param .u64 words, .param .u64 out) {{
.reg .b32 %a<2>, %b<2>, %d<4>, %lane, %block, %zero;
.reg .b64 %in, %out;
mov.u32 %block, %ctaid.x; mov.u32 %lane, %tid.x; mad.lo.u32 %lane, %block, 32, %lane; mov.u32 %zero, 0;
ld.param.u64 %in, [words]; mad.wide.u32 %in, %lane, 32, %in;
ld.global.v4.b32 {{%a0, %a1, %b0, %b1}}, [%in]; ld.global.v4.b32 {{%d0, %d1, %d2, %d3}}, [%in+16];
mma.sync.aligned.m16n8k{depth}.row.col.{sums}.{factors}.{factors}.{sums}
  {d}, {{%a0, %zero, %a1, %zero}}, {{%b0, %b1}}, {d};
ld.param.u64 %out, [out]; mad.wide.u32 %out, %lane, 4, %out; st.global.b32 [%out], %d0;
}}
"""


def recorded() -> dict[tuple[str, ...], list[list[str]]]:
    groups = defaultdict(list)
    for line in (HERE / "recorded.txt").read_text().splitlines():
        if not line.startswith("#"):
            groups[tuple(line.split()[:3])].append(line.split()[3:])
    return groups


def multiply(factors: str, sums: str, cases: list[list[str]], *options: str) -> list[int]:
    words = np.zeros((len(cases), 32, 8), "uint32")
    for lanes, (a, b, c, _) in zip(words, cases, strict=True):
        for first, text in ((0, a), (2, b)):
            row = np.frombuffer(bytes.fromhex(text).ljust(32, b"\0"), "uint32")
            lanes[:4, first : first + 2] = row.reshape(2, 4).T
        lanes[0, 4] = int(c, 16)
    np.save(WORK / "words.npy", words)
    depth = {"tf32": 8, "f16": 16, "bf16": 16}.get(factors, 32)
    d = "{%d0, %d1}" if sums == "f16" else "{%d0, %d1, %d2, %d3}"
    target = "sm_89" if depth == 32 else "sm_80"
    (WORK / "k.ptx").write_text(KERNEL.format(target=target, depth=depth, factors=factors, sums=sums, d=d))
    shape = ("--grid-dim", len(cases), "--block-dim", 32)
    result = ptxemu("launch", "k.ptx", *shape, *options, "--", "words.npy", f"out:u32[{len(cases)},32]:d.npy")
    assert result.returncode == 0, result.stderr
    return [int(word) for word in np.load(WORK / "d.npy")[:, 0]]


@functools.cache
def built(source: Path, architecture: str, *flags: str) -> Path:
    code = f"arch=compute_{architecture},code=compute_{architecture}"
    name = source.stem + architecture + "".join(flags)
    return make(name, NVCC, "-gencode", code, "-lineinfo", "-cudart=shared", *flags, source)


class Models(commands.Case):
    def test_each_describes_itself(self) -> None:
        # From the table of compute capabilities in CUDA's programming guide.
        for gpu, wanted in {
            "h100": "9.0, 2048 threads, 227 KB",
            "a100": "8.0, 2048 threads, 163 KB",
            "l40s": "8.9, 1536 threads, 99 KB",
            "b200": "10.0, 2048 threads, 227 KB",
            "rtx5090": "12.0, 1536 threads, 99 KB",
        }.items():
            self.assert_says(ptxemu("run", "--gpu", gpu, "--", built(HERE / "describe.cu", "80")), 0, wanted)

    def test_the_default_is_an_h100_unless_the_code_is_only_for_another(self) -> None:
        for architecture, name in {"80": "H100", "100a": "B200", "120a": "5090"}.items():
            self.assert_says(ptxemu("run", "--", built(HERE / "describe.cu", architecture)), 0, name)

    def test_an_unknown_gpu_is_bad_usage(self) -> None:
        self.assert_says(ptxemu("run", "--gpu", "v100", "--", "true"), 2, "rtx5090")

    def test_an_instruction_of_another_gpu_is_named(self) -> None:
        self.assert_says(ptxemu("run", "--gpu", "h100", "--", built(ORDERED, "100a")), 1, "try --gpu b200")

    def test_tensor_cores_give_the_recorded_bits(self) -> None:
        for (gpu, factors, sums), cases in recorded().items():
            with self.subTest(gpu=gpu, factors=factors, sums=sums):
                wanted = [int(case[3], 16) for case in cases]
                self.assertEqual(multiply(factors, sums, cases, "--gpu", gpu), wanted)

    def test_a_capture_remembers_its_gpu_and_replays_as_another(self) -> None:
        multiply("f16", "f32", recorded()["a100", "f16", "f32"], "--gpu", "a100", "--capture", "a100.capture")
        for options, same in (((), True), (("--gpu", "l40s"), True), (("--gpu", "h100"), False)):
            launch = answer("replay", "a100.capture", *options)["launches"][0]
            self.assertEqual(launch["matches_capture"], same, options)


class TensorMemory(commands.Case):
    def test_each_missing_step_is_found(self) -> None:
        # In the order of `Step`.
        advice = ["fence.proxy.async", "tcgen05.wait::st", "tcgen05.fence::before_thread_sync", "barrier"]
        advice += ["tcgen05.fence::after_thread_sync", "mbarrier", "tcgen05.fence::after_thread_sync"]
        advice += ["tcgen05.wait::ld", "tcgen05.fence::before_thread_sync", "barrier"]
        advice += ["tcgen05.fence::after_thread_sync", "tcgen05.commit", "tcgen05.dealloc"]
        for step, text in enumerate(advice, 1):
            with self.subTest(step=step):
                self.assert_says(ptxemu("run", "--", built(ORDERED, "100a"), step), 1, text)

    def test_what_cutlass_leaves_out_is_only_a_warning_in_its_kernels(self) -> None:
        users = built(ORDERED, "100a", "-DLIBRARY=cutlass::cute")
        self.assert_says(ptxemu("run", "--", users, 3), 1, "[race]")
        program = built(ORDERED, "100a", "-DLIBRARY=cutlass::gemm::kernel")
        for step in (3, 5, 8):
            self.assert_says(ptxemu("run", "--", program, step), 0, "no findings")
            self.assert_says(ptxemu("run", "--check", "all", "--", program, step), 0, "warning")
        for step in (2, 12):
            self.assert_says(ptxemu("run", "--", program, step), 1, "[race]")

    def test_the_debugger_watches_a_cell(self) -> None:
        ptxemu("run", "--capture", "cell.capture", "--", built(ORDERED, "100a"), 0, "nan")
        steps = ["start", f"watch tensor_memory[{128 * 2 + 37}]", "continue", "continue"]
        steps += [f"why tensor_memory[{128 * 2 + 37}]"]
        result = ptxemu("debug", "cell.capture", "--batch", *(f"--ex={step}" for step in steps))
        self.assert_says(result, 0, "tcgen05.st", "New value = nan", "arg0:f32[597] = nan")

    def test_why_follows_a_nan_through_a_product(self) -> None:
        ptxemu(
            "run", "--trace", "nan.trace", "--capture", "nan.capture", "--", built(ORDERED, "100a"), 0, "nan"
        )
        for recording in ("nan.trace", "nan.capture"):
            result = ptxemu("trace", "why", recording, f"arg3:f32[{37 * 16 + 2}]")
            self.assert_says(result, 0, f"ordered_product.cu:{marked_lines(ORDERED)['LEFT']}", "tcgen05.mma")


if __name__ == "__main__":
    commands.main()
