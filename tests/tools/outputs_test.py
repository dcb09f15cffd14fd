"""What the commands write is whole and true, and takes the place of nothing else."""

import os
import shutil
import subprocess

from commands import NVCC, PTXEMU, WORK, Case, execute, main, make, marked_lines, nvcc, ptxemu
from overrun import SOURCE, program, report, run

LINES = marked_lines(SOURCE)
QUESTIONS = ("find", "nan"), ("why", "nan"), ("show",), ("stats",), ("export",)


class Files(Case):
    def test_folders_are_made(self) -> None:
        options = "--report a/b/r.json --report c/%p.sarif --trace d/t --capture e/f"
        self.assert_says(run(program(), "clean", options=options), 0)
        for pattern in "a/b/*", "c/*", "d/*", "e/*":
            self.assertEqual(len(list(WORK.glob(pattern))), 1, pattern)

    def test_only_a_report_is_replaced(self) -> None:
        others = {
            "package.json": '{"name": "mine", "version": 1}',
            "other.sarif": '{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "CodeQL"}}}]}',
            "index.html": "<!DOCTYPE html><title>Mine</title>",
        }
        run(program(), "bug", options="--capture one")
        before = report()
        for name, text in others.items():
            (WORK / name).write_text(text)
            for result in (
                run(program(), "clean", options=f"--report {name}"),
                ptxemu("replay", "one", "--report", name),
                ptxemu("merge", "report.json", "--report", name),
            ):
                self.assert_says(result, 2, "is not one of ptxemu's reports")
            self.assertEqual(((WORK / name).read_text(), report()), (text, before))
            (WORK / name).write_text("")
            for _ in range(2):
                self.assert_says(ptxemu("merge", "report.json", "--report", name), 1)

    def test_what_the_program_writes_there_stays(self) -> None:
        self.assert_says(run("sh", "-c", "echo mine > results.json", options="--report results.json"), 2)
        self.assertEqual((WORK / "results.json").read_text(), "mine\n")

    def test_a_link_is_followed(self) -> None:
        (WORK / "target").write_text("")
        (WORK / "link.json").symlink_to("target")
        run("true", options="--report link.json")
        self.assertTrue(report("target")["finished"])

    def test_bare_carriage_returns(self) -> None:
        (WORK / "known").write_bytes(b"# known\rout-of-bounds\r")
        self.assert_says(
            run(program(), "bug", options="--suppress known --capture script"), 0, "1 finding suppressed"
        )
        (WORK / "commands").write_bytes(b"# first\rprint 6 * 7\r")
        self.assert_says(ptxemu("debug", "script", "--batch", "--command", "commands"), 0, "42")
        self.assert_says(execute("sh", "-c", f"{PTXEMU} debug script < commands"), 0, "42")


class StandardOutput(Case):
    def test_a_failed_write_exits_2(self) -> None:
        run(program(), "clean", options="--capture out")
        (WORK / "sum").write_text("print 1 + 1\n")
        ptx = SOURCE.parents[1] / "launch/clang.ptx"
        for command in (
            "--help",
            "--version",
            "run --help",
            f"inspect {program()}",
            "replay out --list",
            "replay out --json",
            "merge report.json --json",
            "trace show out",
            "debug out --batch --command sum",
            f"launch {ptx} --json --kernel weigh_once --grid-dim 1 --block-dim 1 -- zeros:f32[1] 1",
        ):
            for redirection in ">/dev/full", ">&-":
                with self.subTest(command + redirection):
                    result = execute("sh", "-fc", f"{PTXEMU} {command} {redirection}")
                    self.assert_says(result, 2, "cannot write the output")

    def test_a_broken_pipe_exits_2_without_a_word(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        result = subprocess.run([PTXEMU, "--help"], stdout=writer, stderr=subprocess.PIPE, check=False)
        self.assertEqual((result.returncode, result.stderr), (2, b""))


class Selections(Case):
    def test_one_that_matches_nothing(self) -> None:
        for choice in "--kernel flil", "--launch 1", "--block 8":
            for recording in "--capture none", "--trace none.trace":
                result = run(program(), "clean", options=f"{recording} {choice}")
                self.assert_says(result, 0, f"no launch matches {choice}", "include fill")
                self.assertEqual(len(report()["notes"]), 1)
                for question, *words in QUESTIONS:
                    self.assert_says(
                        ptxemu("trace", question, recording.split()[1], *words), 2, "holds no launch"
                    )

    def test_a_question_about_no_launch(self) -> None:
        result = run(program(), "clean", options="--capture some --trace some.trace --kernel fill")
        self.assertNotIn("no launch", result.stderr)
        for source in "some", "some.trace":
            self.assert_says(ptxemu("trace", "find", source, "nan", "--kernel", "fill"), 0)
            self.assert_says(ptxemu("trace", "find", source, "nan", "--kernel", "flil"), 2, "fit none")


class Sources(Case):
    def test_changed_source_is_not_quoted(self) -> None:
        source = WORK / "edited.cu"
        shutil.copy(SOURCE, source)
        built = nvcc(source, "edited")
        ptx = make("edited.ptx", NVCC, "-arch=sm_90", "-lineinfo", "-ptx", source)
        self.assert_says(run(built, "bug", options="--capture before"), 1, "numbers[first", "fill<<<8")

        source.write_text("innocent();\n" * 100)
        later = ptx.stat().st_mtime + 1
        os.utime(source, (later, later))
        (WORK / "look").write_text(f"break {LINES['STORE']}\ncontinue\nlist\n")
        results = [
            run(built, "bug", options="--report r.html --capture after --trace after.trace"),
            run(built, "refused"),
            ptxemu("launch", ptx, "--grid-dim=1", "--block-dim=1", "--", "null", "0"),
        ]
        for result in results:
            self.assert_says(result, 1, "edited.cu has changed since the build")
        results += [ptxemu("trace", "show", name) for name in ("after", "after.trace")]
        results += [ptxemu("replay", "after"), ptxemu("debug", "after", "--batch", "--command", "look")]
        for result in results:
            self.assertRegex(result.stdout + result.stderr, r"edited\.cu:\d+")
            self.assertNotIn("innocent", result.stdout + result.stderr)
        for name in "report.json", "r.html":
            self.assertNotIn("innocent", (WORK / name).read_text())
        self.assert_says(ptxemu("replay", "before"), 1, "numbers[first")


class Sarif(Case):
    def test_columns_count_characters(self) -> None:
        run(program(), "bug", options="--report r.sarif")
        (sarif,) = report("r.sarif")["runs"]
        region = sarif["results"][0]["locations"][0]["physicalLocation"]["region"]
        line = SOURCE.read_text().splitlines()[LINES["STORE"] - 1]
        self.assertEqual(
            (sarif["columnKind"], region["startColumn"]), ("unicodeCodePoints", line.index("numbers") + 1)
        )

    def test_each_place_is_in_a_file_without_line_information(self) -> None:
        bare = make("bare", NVCC, "-arch=sm_90", "-cudart=shared", SOURCE)
        run(bare, "refused", "bug", options="--report r.sarif")
        results = report("r.sarif")["runs"][0]["results"]
        self.assertEqual(len(results), 2)
        self.assertEqual(results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "bare")
        for result in results:
            for place in result["locations"] + result.get("relatedLocations", []):
                self.assertTrue(place["physicalLocation"]["artifactLocation"]["uri"])
                self.assertGreater(place["physicalLocation"]["region"]["startLine"], 0)


if __name__ == "__main__":
    main()
