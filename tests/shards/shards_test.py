"""`replay --shard`, `merge`, and a report for each process."""

import functools
import json
import os
from pathlib import Path
from typing import Any

from commands import PTXEMU, WORK, Case, answer, execute, main, nvcc, ptxemu, unless_thread_sanitizer

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples" / "shards"

# Runs a job's tasks at once, one after another, with the variables that sbatch(1) documents.
SBATCH = """#!/bin/sh
script=$(cat)
last=$(echo "$*" | sed -n 's/.*--array=1-\\([0-9]*\\).*/\\1/p')
[ -n "$last" ] || exec sh -c "$script"
for task in $(seq "$last"); do SLURM_ARRAY_TASK_ID=$task SLURM_ARRAY_TASK_COUNT=$last sh -c "$script" >&2; done
echo 17
"""


@functools.cache
def subject() -> Path:
    return nvcc(HERE / "subject.cu", "subject")


@functools.cache
def capture() -> str:
    ptxemu("run", "--capture", "a capture", "--", subject())
    return "a capture"


def replay_shards(indices: range, count: int, *options: object) -> tuple[list[str], list[Any]]:
    names = [f"{index}.json" for index in indices]
    return names, [
        answer("replay", capture(), "--shard", f"{index}/{count}", "--report", name, *options)["launches"]
        for index, name in zip(indices, names, strict=True)
    ]


def findings_in(name: object) -> Any:
    return json.loads((WORK / str(name)).read_text())["findings"]


class Shards(Case):
    def test_shares_of_launches_merge_into_the_whole(self) -> None:
        whole = answer("replay", capture())["findings"]
        self.assertEqual([each["kind"] for each in whole], ["nan", "uninitialized", "out-of-bounds", "nan"])
        for indices, count in (range(2), 2), (range(1, 5), 4), (range(8), 8):
            names, launches = replay_shards(indices, count)
            self.assertEqual(
                sorted(launch["launch"] for share in launches for launch in share), list(range(6))
            )
            self.assertEqual(answer("merge", *reversed(names))["findings"], whole)

    def test_shares_of_blocks_merge_into_the_whole(self) -> None:
        for launch in 1, 3:
            whole = answer("replay", capture(), "--launch", launch)
            names, launches = replay_shards(range(3), 3, "--launch", launch)
            outputs = [share[0]["output"] for share in launches]
            self.assertEqual([text.count("block") for text in outputs], [3, 3, 2])
            self.assertEqual("".join(outputs), whole["launches"][0]["output"])
            self.assertEqual(answer("merge", *names)["findings"], whole["findings"])

    def test_blocks_that_could_tell_their_order_stay_together(self) -> None:
        names, launches = replay_shards(range(2), 2, "--kernel", "total")
        self.assertEqual([len(share) for share in launches], [1, 0])
        self.assertEqual(findings_in(names[0]), answer("replay", capture(), "--kernel", "total")["findings"])

    def test_a_lost_shard_is_no_clean_one(self) -> None:
        names, _ = replay_shards(range(3), 3)
        self.assert_says(ptxemu("merge", names[0], names[2]), 2, "shard 1/3 is missing")
        self.assert_says(ptxemu("merge", *names, names[0]), 2, "the same shard")
        report = json.loads((WORK / names[1]).read_text())
        report["shard"]["finished"] = False
        (WORK / names[1]).write_text(json.dumps(report))
        self.assert_says(ptxemu("merge", *names), 2, "did not finish")

    def test_merged_text_and_sarif_are_those_of_a_whole_replay(self) -> None:
        names, _ = replay_shards(range(2), 2)
        merged = ptxemu("merge", *names, "--report", "merged.sarif")
        whole = ptxemu("replay", capture(), "--report", "whole.sarif")
        self.assertEqual(merged.returncode, 1)
        self.assertTrue(whole.stderr.endswith(merged.stderr), merged.stderr)
        self.assertEqual((WORK / "merged.sarif").read_text(), (WORK / "whole.sarif").read_text())

    def test_suppressed_findings_are_still_counted(self) -> None:
        (WORK / "known").write_text("nan\n")
        names, _ = replay_shards(range(2), 2, "--suppress", "known")
        # One shard has the NaNs of launches 1 and 5, and the other that of launch 4.
        self.assertEqual(answer("merge", *names)["suppressed"], 3)

    def test_bad_usage(self) -> None:
        for text in "3/2", "1/0", "1", "/":
            self.assert_says(ptxemu("replay", capture(), "--shard", text), 2, "expected I/N")
        for text in "", "[]", '{"version": 2}', '{"version": 1, "findings": [{"kind": 3}]}', "[" * 100_000:
            (WORK / "bad.json").write_text(text)
            self.assert_says(ptxemu("merge", "bad.json"), 2, "not one of ptxemu's JSON reports")

    @unless_thread_sanitizer("maps more than the limit")
    def test_a_huge_line_number_costs_nothing(self) -> None:
        place = {"file": "a.cu", "line": 2**32 - 1, "text": "far away"}
        finding = {"kind": "nan", "severity": "error", "message": "m", "location": place | {"stack": [place]}}
        (WORK / "far.json").write_text(json.dumps({"version": 1, "findings": [finding]}))
        self.assert_says(
            execute("prlimit", f"--data={2**28}", PTXEMU, "merge", "far.json"), 1, "a.cu:4294967295"
        )

    def test_the_examples(self) -> None:
        (WORK / "sbatch").write_text(SBATCH)
        (WORK / "sbatch").chmod(0o755)
        path = f"{WORK}:{PTXEMU.parent}:{os.environ['PATH']}"
        for script in "parallel.sh", "slurm.sh":
            self.assert_says(
                execute(EXAMPLES / script, capture(), 3, PATH=path, HOME=str(WORK)), 1, "3 errors"
            )
            self.assertEqual(findings_in("merged.json"), answer("replay", capture())["findings"])
            (WORK / "merged.json").unlink()


class Processes(Case):
    def test_each_has_its_own_report(self) -> None:
        reports = ("--report", "each-%p.json", "--report", "all.json")
        self.assert_says(ptxemu("run", *reports, "--", "sh", "-c", f"{subject()}; {subject()}; true"), 1)
        first, second = WORK.glob("each-*.json")
        self.assertEqual(findings_in(first), findings_in(second))
        counts = [finding["count"] for finding in findings_in("all.json")]
        self.assertEqual([2 * finding["count"] for finding in findings_in(first)], counts)
        self.assertEqual(answer("merge", first, second)["findings"], findings_in("all.json"))


if __name__ == "__main__":
    main()
