"""Does what `bisect` advises to a program's source or flags, builds it again, and sees that it is cured."""

import functools
from pathlib import Path
from typing import Any

from commands import WORK, Case, answer, main, marked_lines, nvcc, ptxemu

SOURCE = Path(__file__).resolve().parent / "advice.cu"
LINES = marked_lines(SOURCE)
FAST = "--use_fast_math"
FUSED = "a * b - c * d"


@functools.cache
def built(*flags: str, old: str = "", new: str = "") -> Path:
    name = f"advice{built.cache_info().currsize}"
    assert old in SOURCE.read_text()
    (WORK / f"{name}.cu").write_text(SOURCE.read_text().replace(old, new))
    return nvcc(WORK / f"{name}.cu", name, *flags)


class Advice(Case):
    def bisected(self, program: Path, *scene: object) -> Any:
        name = "-".join(map(str, (program.name, *scene)))
        self.assert_says(ptxemu("run", "--capture", name, "--", program, *scene), 3, "is born")
        return answer("bisect", name, "--until", "finite")["changes"]

    def assert_blames(self, changes: Any, change: str, marker: str, *advice: str) -> None:
        self.assertEqual(
            {(it["change"], it["location"]["line"]) for it in changes}, {(change, LINES[marker])}
        )
        for words in advice:
            self.assertIn(words, changes[0]["fix"])

    def assert_cured(self, program: Path, *scene: object) -> None:
        self.assert_says(ptxemu("run", "--", program, *scene), 0, "no findings")

    def test_a_difference_of_products(self) -> None:
        for scene, letter in ("floats", "f"), ("doubles", "d"):
            sub, mul = f"__{letter}sub_rn", f"__{letter}mul_rn"
            changes = self.bisected(built(), scene)
            self.assert_blames(
                changes, "unfuse", "DETERMINANT", sub, f"every product in it with {mul}", "-fmad=false"
            )
            self.assert_cured(built(old=FUSED, new=f"{sub}(a * b, c * d)"), scene)
            self.assert_cured(built(old=FUSED, new=f"{mul}(a, b) - {mul}(c, d)"), scene)
            self.assert_cured(built("-fmad=false"), scene)
        self.assert_says(
            ptxemu("run", "--", built(old=FUSED, new="__fmul_rn(a, b) - c * d"), "floats"), 3, "NaN"
        )

    def test_a_fast_power(self) -> None:
        for exponent in 2, 3, 0:
            changes = self.bisected(built(FAST), "power", exponent)
            self.assert_blames(changes, "pow", "POWER", "pow of doubles", "without --use_fast_math")
            before, after = changes[0]["before"], changes[0]["after"]
            x, y = (float(operand["value"]) for operand in before["operands"])
            self.assertEqual((before["result"]["value"], y), ("nan", exponent))
            self.assertAlmostEqual(float(after["result"]["value"]), x**y, 3)
            self.assert_cured(built(), "power", exponent)
            self.assert_cured(
                built(FAST, old="powf(x, exponent)", new="pow(1.0 * x, 1.0 * exponent)"), "power", exponent
            )
            self.assert_says(ptxemu("run", "--override", "all=pow", "--", built(FAST), "power", exponent), 0)

    def test_a_power_that_is_nan_on_a_cpu_too(self) -> None:
        self.assertEqual(self.bisected(built(FAST), "power", 2.5), [])

    def test_powers_that_share_a_logarithm(self) -> None:
        changes = self.bisected(built(), "constant_powers")
        self.assert_blames(
            changes, "pow", "CONSTANT_POWERS", "multiply the base by itself", "powf for __powf"
        )
        self.assertEqual(len(changes), 2)
        self.assert_cured(built(old="__powf", new="powf"), "constant_powers")
        self.assert_cured(
            built(old="__powf(x, 2) + __powf(x, 3)", new="x * x + x * x * x"), "constant_powers"
        )

    def test_a_flush(self) -> None:
        self.assert_blames(self.bisected(built(FAST), "ratio"), "no-ftz", "RATIO", "-ftz=false, after any")
        self.assert_cured(built(FAST, "-ftz=false"), "ratio")

    def test_an_approximate_division(self) -> None:
        self.assert_blames(self.bisected(built(), "reciprocal"), "exact", "RECIPROCAL", "__fdiv_rn")
        self.assert_cured(built(old="__fdividef", new="__fdiv_rn"), "reciprocal")


main()
