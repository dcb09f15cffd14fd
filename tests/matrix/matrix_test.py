"""What matrix instructions do with poison and bad addresses. tests/isa/recorded/ has their bits."""

from typing import Any

import commands
import numpy as np
from commands import WORK, answer

# `tile` starts as a copy of the first argument, but for the bytes that the second marks. A lane stores %d0 to
# %d3, but for those that the third marks.
KERNEL = """.version 8.7
.target {target}
.address_size 64
.visible .entry k(.param .u64 words, .param .u64 holes, .param .u64 dropped, .param .u64 out) {{
.reg .b32 %a<4>, %b<4>, %d<4>, %t<4>, %tile, %zero, %lane;
.reg .b64 %w<4>, %matrix;
.reg .pred %p;
.shared .align 1024 .b8 tile[4096];
mov.u32 %lane, %tid.x; mov.u32 %tile, tile; mov.u32 %zero, 0; mov.u32 %t0, %lane; mov.u32 %t3, %ntid.x;
shr.u32 %t1, %tile, 4; cvt.u64.u32 %matrix, %t1;
FILL:
ld.param.u64 %w0, [words]; ld.param.u64 %w1, [holes]; cvt.u64.u32 %w2, %t0;
add.u64 %w0, %w0, %w2; add.u64 %w1, %w1, %w2; add.u32 %t2, %tile, %t0;
ld.global.u8 %t1, [%w1]; setp.eq.u32 %p, %t1, 0; ld.global.u8 %t1, [%w0]; @%p st.shared.u8 [%t2], %t1;
add.u32 %t0, %t0, %t3; setp.lt.u32 %p, %t0, 4096; @%p bra FILL;
fence.proxy.async; bar.sync 0;
mad.lo.u32 %t0, %lane, 16, %tile;
{code}
ld.param.u64 %w0, [dropped]; ld.param.u64 %w1, [out];
mad.wide.u32 %w0, %lane, 4, %w0; mad.wide.u32 %w1, %lane, 16, %w1;
{stores}
}}
"""
STORE = "ld.global.u8 %t1, [%w0+{0}]; setp.eq.u32 %p, %t1, 0; @%p st.global.b32 [%w1+{1}], %d{0};\n"

# A's rows 0 to 15 lie 16 bytes apart from byte 0, and their second halves from 256. B's columns lie likewise
# from 512 and 640, and a sparse product's further halves from 768 and 896.
LOAD = """ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%a0, %a1, %a2, %a3}, [%t0];
ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%b0, %b1, %b2, %b3}, [%t0+512];
"""
D, A, ZEROS = "{%d0, %d1, %d2, %d3}", "{%a0, %a1, %a2, %a3}", "{%zero, %zero, %zero, %zero}"
MMA = f"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {D}, {A}, {{%b0, %b1}}, {ZEROS};"
SPARSE = (
    "mov.b32 %t1, 0x44444444; mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 "
    f"{D}, {A}, {{%b0, %b1, %b2, %b3}}, {ZEROS}, %t1, 0;"
)


def wgmma(a_start: int = 0, use_c: int = 0) -> str:
    """A's 64 rows lie 16 bytes apart, with their second halves 1024 further on. B is at 2048."""
    strides = 1024 >> 4 << 16 | 128 >> 4 << 32
    return f"""add.u64 %w0, %matrix, {strides + a_start // 16}; add.u64 %w1, %matrix, {strides + 128};
wgmma.fence.sync.aligned;
wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {D}, %w0, %w1, {use_c}, 1, 1, 0, 0;
wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"""


def run(
    code: str,
    holes: tuple[range, ...] = (),
    values: dict[int, float] | None = None,
    dropped: Any = lambda row, column: False,
) -> list[Any]:
    """`values` are by byte, where they are not 1. `dropped` chooses elements of D that are not stored."""
    threads = 128 if "wgmma" in code else 32
    words = np.ones(2048, "float16")
    for byte, value in (values or {}).items():
        words[byte // 2] = value
    marks = [
        dropped(lane // 32 * 16 + lane % 32 // 4 + i // 2 * 8, lane % 4 * 2 + i % 2)
        for lane in range(threads)
        for i in range(4)
    ]
    np.save(WORK / "words.npy", words)
    np.save(WORK / "holes.npy", np.isin(np.arange(4096), [i for hole in holes for i in hole]).astype("uint8"))
    np.save(WORK / "dropped.npy", np.array(marks, "uint8"))
    stores = "".join(STORE.format(i, 4 * i) for i in range(4))
    (WORK / "k.ptx").write_text(
        KERNEL.format(target="sm_120a" if "kind::" in code else "sm_90a", code=code, stores=stores)
    )
    arguments = ["words.npy", "holes.npy", "dropped.npy", "zeros:f32[512]"]
    options = ["--grid-dim", 1, "--block-dim", threads, "--check", "all", "--gpu", "h100"]
    result = answer("launch", "k.ptx", *options, "--", *arguments)
    return list(result["findings"])


def halves(*starts: int) -> tuple[range, ...]:
    return tuple(range(start, start + 16) for start in starts)


class Matrices(commands.Case):
    def assert_finds(self, findings: list[Any], kind: str, text: str) -> None:
        self.assertEqual([finding["kind"] for finding in findings], [kind])
        self.assertIn(text, " ".join(each["message"] for each in [findings[0], *findings[0]["related"]]))

    def test_unwritten_elements_spoil_their_row_or_column_alone(self) -> None:
        cases = [
            (LOAD + MMA, halves(48, 304), "row 3 of A was never", lambda row, _: row == 3),
            (LOAD + MMA, halves(592, 720), "column 5 of B was never", lambda _, column: column == 5),
            (LOAD + MMA, (range(420, 421),), "A[10][10] was never", lambda row, _: row == 10),
            (LOAD + MMA, (range(256, 512),), "columns 8 to 15 of A were never", lambda *_: True),
            (wgmma(), halves(592, 1616), "row 37 of A was never", lambda row, _: row == 37),
            (wgmma(), halves(2064, 3088), "column 1 of B was never", lambda _, column: column == 1),
        ]
        for code, holes, text, spoiled in cases:
            with self.subTest(text):
                self.assert_finds(run(code, holes), "uninitialized", text)
                self.assertEqual(run(code, holes, dropped=spoiled), [])

    def test_a_transposing_load_moves_poison_with_the_element(self) -> None:
        code = LOAD.replace("x4.shared", "x4.trans.shared", 1) + MMA
        self.assert_finds(run(code, (range(38, 40),)), "uninitialized", "A[3][2] was never")

    def test_a_sparse_product_reads_only_the_rows_that_it_chooses(self) -> None:
        self.assertEqual(run(LOAD + SPARSE, (range(516, 520),), {524: np.inf}), [])
        self.assert_finds(run(LOAD + SPARSE, (range(514, 516),)), "uninitialized", "B[1][0] was never")

    def test_an_accumulator_counts_only_if_it_is_used(self) -> None:
        self.assertEqual(run(wgmma()), [])
        self.assert_finds(run(wgmma(use_c=1)), "uninitialized", "rows 0 to 15 of C were never written")

    def test_lanes_that_have_left_are_named(self) -> None:
        code = LOAD + "setp.ge.u32 %p, %lane, 28; @%p exit;" + MMA
        self.assert_finds(run(code), "uninitialized", "lane 28, which holds B[0][7], takes no part")

    def test_nan_is_born_of_the_terms_that_make_it(self) -> None:
        findings = run(LOAD + MMA, values={52: 0, 596: np.inf})
        self.assert_finds(findings, "nan", "0 * inf, in D[3][5]")
        self.assertEqual([operand["name"] for operand in findings[0]["operands"]], ["A[3][2]", "B[2][5]"])
        self.assert_finds(run(wgmma(), values={320: np.inf, 322: -np.inf}), "nan", "inf - inf, in D[20][0]")

    def test_the_programs_own_nan_and_infinity_pass(self) -> None:
        self.assertEqual(run(LOAD + MMA, values={0: np.nan, 16: -np.inf}), [])

    def test_an_earlier_birth_passes_through(self) -> None:
        overflow = "mul.f16x2 %a0, %a0, %a0;"
        self.assert_finds(run(LOAD + overflow + MMA, values={48: 300}), "inf", "300 * 300 overflows f16")
        self.assertEqual(run(LOAD + overflow + MMA, values={48: 300}, dropped=lambda row, _: row == 3), [])

    def test_addresses_are_checked(self) -> None:
        def load(count: int, offset: int) -> list[Any]:
            registers = ", ".join(f"%d{i}" for i in range(count))
            clear = "".join(f"mov.b32 %d{i}, 0;" for i in range(4))
            return run(
                f"{clear} ldmatrix.sync.aligned.m8n8.x{count}.shared.b16 {{{registers}}}, [%t0+{offset}];"
            )

        self.assertEqual(load(1, 4096 - 128), [])  # the other lanes' addresses are not used
        self.assert_finds(load(2, 4096 - 128), "out-of-bounds", "'tile'")
        self.assert_finds(load(4, 8), "misaligned", "'tile'")
        fragment = "{%d0, %d1, %d2, %d3, %a0, %a1, %a2, %a3}"
        strided = f"wmma.load.a.sync.aligned.row.m16n16k16.shared.f16 {fragment}, [%tile], "
        self.assertEqual(run(strided + "24;"), [])
        self.assert_finds(run(strided + "20;"), "misaligned", "'tile'")
        self.assert_finds(run(strided + "144;"), "out-of-bounds", "'tile'")
        self.assert_finds(run(wgmma(a_start=2560)), "out-of-bounds", "'tile'")

    def test_a_guard_skips_the_whole_instruction(self) -> None:
        skipped = "setp.eq.u32 %p, %zero, 0; @!%p ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%d0}, [%zero];"
        self.assertEqual(run(LOAD + MMA + skipped), [])

    def test_forms_of_later_gpus_are_named(self) -> None:
        later = f"mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32 {D}, {A}, {{%b0, %b1}}, {ZEROS};"
        self.assert_finds(run(LOAD + later), "unsupported", "kind::f8f6f4")


if __name__ == "__main__":
    commands.main()
