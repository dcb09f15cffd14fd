"""Tests `ptxemu accuracy`. Each subject prints its own error, which the host has worked out in long double."""

import functools
from pathlib import Path
from typing import Any

from commands import WORK, Case, answer, main, marked_lines, nvcc, ptxemu

HERE = Path(__file__).resolve().parent
CAUSES = {
    "variance": "cancellation",
    "roots": "cancellation",
    "slopes": "cancellation",
    "growth": "cancellation",
    "series": "cancellation",
    "tally": "absorption",
    "deposit": "absorption",
    "dots": "narrow-accumulator",
    "tiles": "narrow-accumulator",
    "waves": "approximation",
    "weights": "flush",
    "keep": "conversion",
    "chop": "conversion",
    "quantise": "overflow",
    "interest": "ill-conditioned",
    "phases": "ill-conditioned",
    "threshold": "comparison",
    "steps": "comparison",
}
ROUTES = "double shuffle greatest shared cluster local add swap pairs product async bytes texture".split()


def line(source: str, marker: str) -> int:
    return marked_lines(HERE / f"{source}.cu")[marker]


@functools.cache
def built(source: str, *flags: str) -> Path:
    return nvcc(HERE / f"{source}.cu", source + "".join(flags), "-w", *flags)


@functools.cache
def captured(program: Path, *words: str) -> tuple[str, str]:
    """The capture, and what the program printed."""
    name = "-".join((program.name, *words, "capture"))
    result = ptxemu("run", "--capture", name, "--", program, *words)
    assert result.returncode == 0, result.stderr
    return name, result.stdout


def measured(program: Path, *words: str) -> tuple[Any, float]:
    name, printed = captured(program, *words)
    return answer("accuracy", name), float(printed)


def significant(result: Any) -> list[tuple[int, str]]:
    return [(each["location"]["line"], each["cause"]) for each in result["lines"] if each["significant"]]


class Subject(Case):
    def assert_close(self, ours: float, hosts: float, within: float = 0.01) -> None:
        self.assertAlmostEqual(ours / hosts, 1, delta=within)


class PlantedLosses(Subject):
    def test_the_planted_line_is_the_only_one_blamed(self) -> None:
        for flags in ((), ("-G",)):
            for name, cause in CAUSES.items():
                with self.subTest(name=name, flags=flags):
                    result, error = measured(built("losses", *flags), name)
                    self.assertEqual(significant(result), [(line("losses", name.upper()), cause)])
                    if name == "steps" or (
                        name == "threshold" and flags
                    ):  # a branch, whose effect is not measured
                        self.assertGreater(result["lines"][0]["misled"], 0)
                        continue
                    self.assert_close(result["outputs"][0]["error"], error)
                    self.assertLess(result["lines"][0]["error_if_exact"], error / 5)

    def test_the_mended_kernels_lose_little(self) -> None:
        for name in CAUSES:
            with self.subTest(name=name):
                result, error = measured(built("losses"), name, "mended")
                self.assertEqual(significant(result), [])
                (output,) = result["outputs"]
                self.assertLess(output["error"], output["tolerance"])
                self.assert_close(output["error"], error, 0.3)  # the library's polynomials count as exact

    def test_a_kahan_sum_has_only_its_last_rounding(self) -> None:
        result, _ = measured(built("losses"), "tally", "mended")
        self.assertEqual({each["cause"] for each in result["lines"]}, {"rounding"})
        self.assertLess(result["lines"][0]["error"], 2**-24)

    def test_the_other_line_is_named(self) -> None:
        cancellation = measured(built("losses"), "variance")[0]["lines"][0]
        self.assertIn(line("losses", "SQUARES") - cancellation["origin"]["line"], (0, 1))
        argument = measured(built("losses"), "interest")[0]["lines"][0]
        self.assertEqual(argument["magnifier"]["line"], line("losses", "LOGARITHM"))

    def test_the_operands_show_the_loss(self) -> None:
        stalled = measured(built("losses"), "tally")[0]["lines"][0]
        self.assertEqual(stalled["result"]["value"], "100000")
        self.assertEqual(stalled["operands"][-1]["value"], "100000")
        self.assertGreater(float(stalled["result"]["exact"]), 100001)

    def test_an_override_mends_what_was_blamed(self) -> None:
        name, _ = captured(built("losses"), "weights")
        self.assertEqual(significant(answer("accuracy", name, "--override", "all=no-ftz")), [])


class Routes(Subject):
    def test_an_error_is_followed_every_way(self) -> None:
        for flags in ((), ("-G",)):
            for route in ROUTES:
                with self.subTest(route=route, flags=flags):
                    result, error = measured(built("routes", *flags), route)
                    self.assertEqual(significant(result), [(line("routes", "SPOIL"), "conversion")])
                    self.assert_close(result["outputs"][0]["error"], error)
                    self.assertEqual(result["unfollowed"], [])

    def test_an_upload_is_exact(self) -> None:
        result, _ = measured(built("routes"), "upload")
        self.assertEqual(result["outputs"], [])

    def test_a_launch_can_be_measured_alone(self) -> None:
        name, _ = captured(built("losses"), "keep")
        (output,) = answer("accuracy", name, "--launch", 0)["outputs"]
        self.assertEqual((output["type"], output["fate"]), ("bf16", "left on the device"))
        self.assertEqual(significant(answer("accuracy", name, "--launch", 1)), [])


class MathLibrary(Subject):
    def compare(self, *words: str) -> tuple[Any, list[tuple[str, float, float]]]:
        name, printed = captured(built("library"), *words)
        result = answer("accuracy", name)
        ours = {(it["kernel"].split("<")[0].split()[-1], it["type"]): it["error"] for it in result["outputs"]}
        rows = [text.split() for text in printed.splitlines()]
        self.assertEqual(len(rows), 60)
        return result, [
            (f"{kernel} {kind}", ours[kernel, kind], float(error)) for kernel, kind, error in rows
        ]

    def test_it_is_not_blamed(self) -> None:
        result, errors = self.compare()
        self.assertEqual(significant(result), [])
        for name, ours, hosts in errors:
            self.assertLessEqual(abs(ours - hosts), hosts / 2, name)

    def test_an_arguments_error_comes_through(self) -> None:
        result, errors = self.compare("spoilt")
        self.assertEqual(significant(result), [(line("library", "SPOIL"), "cancellation")])
        for name, ours, hosts in errors:
            if name != "of_fmod f64":  # it is computed in integers
                with self.subTest(name=name):
                    self.assert_close(ours, hosts, 0.1)


class LongRuns(Subject):
    def program(self) -> Path:
        return built("long_runs", "-lcublas")

    def test_a_sample_gives_the_same_answer_and_says_so(self) -> None:
        result, error = measured(self.program(), "all")
        self.assertLess(result["blocks_followed"], result["blocks"] / 2)
        self.assertEqual(significant(result), [(line("long_runs", "COUNT"), "absorption")])
        self.assert_close(result["outputs"][0]["error"], error)
        self.assert_says(ptxemu("accuracy", captured(self.program(), "all")[0]), 0, "--every-block")

    def test_every_block_finds_a_rare_loss(self) -> None:
        name, printed = captured(self.program(), "rare")
        (output,) = answer("accuracy", name, "--every-block")["outputs"]
        self.assert_close(output["error"], float(printed))
        self.assertEqual(output["worst"]["index"], 300 * 32)

    def test_a_launch_that_feeds_another_is_not_sampled(self) -> None:
        result, error = measured(self.program(), "chain")
        self.assertEqual(result["blocks_followed"], result["blocks"])
        self.assert_close(result["outputs"][0]["error"], error)

    def test_an_error_is_measured_where_it_enters_a_library(self) -> None:
        result, _ = measured(self.program(), "library")
        passed, after = result["outputs"]
        self.assertRegex(passed["fate"], "^passed to cublasSscal")
        self.assert_close(passed["error"], 4096 / (1e8 + 4096))
        self.assertEqual(after["error"], 0)
        self.assertEqual(len(result["library_operations"]), 1)


class Command(Case):
    def test_the_text(self) -> None:
        name, _ = captured(built("losses"), "variance")
        self.assert_says(
            ptxemu("accuracy", name),
            0,
            "arg1 of variance: 64 f32, copied to the host",
            f"losses.cu:{line('losses', 'VARIANCE')}: cancellation",
            "squares / n - mean * mean",
            "1 line loses more than the tolerance.",
        )

    def test_a_tolerance_sets_the_status(self) -> None:
        name, _ = captured(built("losses"), "roots")
        self.assert_says(ptxemu("accuracy", name, "--tolerance", "1e-4"), 1, "cancellation")
        self.assert_says(ptxemu("accuracy", name, "--tolerance", "0.1"), 0, "within the tolerance")

    def test_nans_that_are_no_error_are_counted(self) -> None:
        ptxemu("run", "--capture", "root", "--", built("losses"), "root")
        self.assert_says(ptxemu("accuracy", "root"), 0, "NaNs or infinities: 64 in arg1 of root", "no error")

    def test_bad_usage(self) -> None:
        name, _ = captured(built("losses"), "roots")
        for tolerance in ("0", "nan", "1e-3x", "2"):
            self.assert_says(ptxemu("accuracy", name, "--tolerance", tolerance), 2, "relative error")
        self.assert_says(ptxemu("accuracy"), 2, "CAPTURE")
        self.assert_says(ptxemu("accuracy", name, "--report", "r.json"), 2, ".html")
        (WORK / "mine.html").write_text("mine")
        self.assert_says(ptxemu("accuracy", name, "--report", "mine.html"), 2, "mine.html")
        self.assertEqual((WORK / "mine.html").read_text(), "mine")


main()
