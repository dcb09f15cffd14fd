"""Tests the questions about launches that kernels make, on a trace and a capture of each run."""

import csv
import functools
import json
import io
from pathlib import Path
from typing import Any

from commands import WORK, Case, answer, main, marked_lines, nvcc, ptxemu, without_steps

SOURCE = Path(__file__).resolve().with_name("family.cu")
LINE = marked_lines(SOURCE)
MARKS = {line: mark for mark, line in LINE.items()}


@functools.cache
def program(*flags: str) -> Path:
    return nvcc(SOURCE, "family" + "".join(flags), "-rdc=true", *flags)


@functools.cache
def sources(scene: str, *flags: str, options: str = "") -> list[str]:
    """A trace and a capture."""
    names = ["".join([scene, *flags, *options.split(), end]) for end in (".trace", ".capture")]
    recording = ["--check", "none", "--trace", names[0], "--capture", names[1], *options.split()]
    result = ptxemu("run", *recording, "--", program(*flags), scene)
    assert result.returncode == 0, result.stderr
    return names


def story(nodes: list[Any]) -> set[tuple[str, str, str | None]]:
    """Each node's marked line, kind and value."""
    lines = [node.get("location", {}).get("line") for node in nodes]
    return {
        (MARKS[line], node["kind"], node.get("value"))
        for line, node in zip(lines, nodes, strict=True)
        if line in MARKS
    }


def runner(node: Any) -> tuple[int, int, int]:
    last = node["operations"][0]
    return last.get("child", 0), last["block"][0], last["thread"][0]


class Family(Case):
    maxDiff = None

    def ask(self, names: list[str], question: str) -> Any:
        verb, *words = question.split()
        traced, captured = (answer("trace", verb, name, *words) for name in names)
        self.assertEqual(without_steps(traced), without_steps(captured))
        return traced


class Why(Family):
    def test_a_nan_in_a_grandchild_leads_through_arguments_and_a_sibling(self) -> None:
        for flags in (), ("-G",):
            found = self.ask(sources("generations", *flags), "why nan")
            self.assertEqual((found["question"]["launch"], found["question"]["child"]), (0, 5))
            nodes = [node for node in found["nodes"] if node["kind"] != "copy"]
            self.assertEqual(
                story(nodes),
                {
                    ("ROOT", "line", "nan"),
                    ("GRANDCHILD", "argument", "-2"),
                    ("GRANDCHILD", "line", "-2"),
                    ("BIAS", "line", "-2"),
                    ("CHILD", "argument", "8"),
                    ("CHILD", "line", "8"),
                    ("OFFSET", "line", "8"),
                    ("REVERSE", "line", "6"),
                    ("SCALE", "line", "6"),
                },
            )
            runners = {MARKS.get(n["location"]["line"]): runner(n) for n in nodes if n["kind"] == "line"}
            self.assertEqual(
                [runners[mark] for mark in ("BIAS", "OFFSET", "REVERSE", "SCALE")],
                [(2, 2, 0), (0, 1, 0), (1, 0, 2), (1, 0, 1)],
            )
            self.assertIn("copy", [node["kind"] for node in found["nodes"]])
            self.assertFalse(any(node["partial"] for node in found["nodes"]))

    def test_a_nan_that_a_child_only_stores(self) -> None:
        nodes = self.ask(sources("stored"), "why arg0:f32[0]")["nodes"]
        self.assertLess({("KEEP", "line", "nan"), ("BIRTH", "line", "nan")}, story(nodes))

    def test_a_line_and_a_step_of_one_child(self) -> None:
        names = sources("generations")
        self.assertEqual(self.ask(names, f"why --child 3 --line {LINE['ROOT']}")["nodes"][0]["value"], "2")
        for name in names:
            (birth,) = answer("trace", "find", name, "nan", "--child", 6)["matches"]
            where = "--launch", 0, "--child", 6, "--block", 0, "--step", birth["step"]
            self.assertIn(("BIAS", "line", "-5"), story(answer("trace", "why", name, *where)["nodes"]))

    def test_a_step_of_a_capture_is_the_host_launchs_unless_a_child_is_named(self) -> None:
        found = answer("trace", "why", sources("generations")[1], "--launch", 0, "--block", 0, "--step", 0)
        self.assertNotIn("child", found["question"])

    def test_an_element_is_as_a_launch_and_its_descendants_left_it(self) -> None:
        names = sources("generations")
        for question in "arg2:f32[1] --child 0", "arg0:f32[1] --kernel middle":
            root = self.ask(names, f"why {question}")["nodes"][0]
            self.assertEqual((root["value"], runner(root)), ("1", (4, 0, 0)))
        self.assertEqual(self.ask(names, "why arg0:f32[1] --child 3")["nodes"][0]["kind"], "copy")
        shared = self.ask(names, "why tile:f32[3]")["nodes"]
        self.assertEqual(story(shared[:1]), {("SCALE", "line", "12")})

    def test_a_kernels_copies_and_memsets(self) -> None:
        copied = self.ask(sources("copies"), "why arg0:f32[0] --child 0")["nodes"]
        self.assertEqual(story(copied[:2]), {("COPY", "copy", None), ("REVERSE", "line", "9")})
        cleared = self.ask(sources("copies"), "why arg0:f32[1] --child 0")["nodes"]
        self.assertEqual(story(cleared), {("SET", "set", "0")})

    def test_thousands_of_children(self) -> None:
        nodes = self.ask(sources("crowd"), "why arg0:f32[0]")["nodes"]
        self.assertEqual((nodes[0]["value"], nodes[0]["count"]), (str(2 * sum(range(5000))), 5000))
        (term,) = (node for node in nodes if node["location"]["line"] == LINE["TERM"])
        self.assertEqual((term["count"], term["least"], term["greatest"]), (5000, "0", "9998"))

    def test_a_child_too_long_to_trace_whole(self) -> None:
        name = "long.capture"
        ptxemu("run", "--check", "none", "--capture", name, "--", program(), "long")
        nodes = answer("trace", "why", name, "arg0:f32[0]", "--child", 0)["nodes"]
        self.assertEqual((nodes[0]["value"], nodes[0]["count"], runner(nodes[0])), ("24", 3, (3, 700, 0)))
        (argument,) = (node for node in nodes if node["kind"] == "argument")
        self.assertEqual((argument["least"], argument["greatest"], argument["partial"]), ("4", "12", False))

    def test_the_chain_ends_plainly_where_the_parent_was_not_traced(self) -> None:
        trace = sources("generations", options="--kernel root")[0]
        result = ptxemu("trace", "why", trace, "nan")
        self.assert_says(
            result, 0, f"family.cu:{LINE['GRANDCHILD']}", "launch of root; the chain ends at this"
        )
        self.assertTrue(answer("trace", "why", trace, "nan")["nodes"][-1]["partial"])


class Others(Family):
    def test_show(self) -> None:
        events = self.ask(sources("generations"), "show")["events"]
        launches = [(e.get("child"), e.get("parent")) for e in events if e["event"] == "launch"]
        self.assertEqual(launches, [(None, None), (1, 0), (2, 0), (3, 2), (4, 2), (5, 2), (6, 2)])
        steps = self.ask(sources("generations"), "show --child 2 --block 3")["events"][1:]
        self.assertEqual({(step["child"], step["block"][0]) for step in steps}, {(2, 3)})
        self.assert_says(ptxemu("trace", "show", sources("generations")[1]), 0, "launch 0, child 6: root<<<")

    def test_find(self) -> None:
        found = self.ask(sources("generations"), "find nan")
        self.assertEqual(([match["child"] for match in found["matches"]], found["births"]), ([5], 2))
        uses = self.ask(sources("copies"), "find arg1:f32[1] --child 0-1 --kernel scale")["matches"]
        self.assertEqual([(use["child"], use["read"]["value"]) for use in uses], [(1, "2")])

    def test_stats_and_export(self) -> None:
        kernels = self.ask(sources("crowd"), "stats")["kernels"]
        self.assertEqual([kernel["launches"] for kernel in kernels], [1, 5000])
        table = ptxemu("trace", "export", sources("generations")[1], "--kernel", "root", "--format", "csv")
        self.assertEqual({row["child"] for row in csv.DictReader(io.StringIO(table.stdout))}, set("3456"))

    def test_the_debugger(self) -> None:
        commands = f"break {LINE['BIAS']} block 3", "run", "why offset", "why scaled[3]", "next", "why bias"
        words = [word for command in commands for word in ("--ex", command)]
        result = ptxemu("debug", sources("generations", "-G")[1], "--batch", *words)
        self.assert_says(result, 0, "[launch 0, child 2, block (3,0,0)", "mul.f32(2, 4) = 8")
        self.assert_says(result, 0, "child 1 (scale), block (0,0,0), thread (3,0,0)", "sub.f32(3, 8) = -5")

    def test_the_page(self) -> None:
        ptxemu("replay", sources("generations")[1], "--report", "page.html")
        page = (WORK / "page.html").read_text()
        for part in '"notices":[]', "child 5 (root)", "mul.f32(2, 4) = 8":
            self.assertIn(part, page)


class Findings(Family):
    def capture(self) -> str:
        return sources("twins", "-G")[1]

    def test_a_finding_names_its_child_for_why(self) -> None:
        ptxemu("run", "--report", "twins.json", "--", program("-G"), "twins")
        (finding,) = json.loads((WORK / "twins.json").read_text())["findings"]
        self.assertEqual((finding["launch"], finding["child"]), (0, 3))
        found = answer("trace", "why", self.capture(), "nan", "--child", finding["child"])
        self.assertEqual(found["question"]["child"], 3)
        self.assert_says(ptxemu("replay", self.capture()), 1, "launch 0, child 3, block (0,0,0)")

    def test_catch_passes_siblings_that_look_the_same(self) -> None:
        result = ptxemu("debug", self.capture(), "--batch", "--ex", "catch nan", "--ex", "run")
        self.assert_says(result, 0, "[launch 0, child 3, block (0,0,0)", f"{LINE['TWIN']}\t")

    def test_the_page_draws_that_child(self) -> None:
        ptxemu("replay", self.capture(), "--report", "twins.html")
        page = (WORK / "twins.html").read_text()
        for part in '"notices":[]', '"child":3', "This is child 3.", "child 3 (twin)":
            self.assertIn(part, page)


main()
