#!/usr/bin/env python3
"""Tests `trace why`, `stats`, `export` and the uses of an element, on a trace and a capture of each run."""

import csv
import functools
import io
import json
import re
from pathlib import Path
from typing import Any

from commands import Case, answer, main, marked_lines, nvcc, ptxemu, without_steps

HERE = Path(__file__).resolve().parent
LINES = marked_lines(HERE / "slices.cu")
MARKS = {line: mark for mark, line in LINES.items()}
VARIANCE = HERE.parent / "programs/floats/negative_variance.cu"


@functools.cache
def program(source: Path, *flags: str) -> Path:
    return nvcc(source, source.stem + "".join(flags), *flags)


@functools.cache
def sources(mode: str, *flags: str, options: str = "") -> list[str]:
    """A trace and a capture."""
    name = "".join([mode, *flags, *options.split()])
    names = [f"{name}.trace", f"{name}.capture"]
    binary = program(VARIANCE if mode == "variance" else HERE / "slices.cu", *flags)
    recording = ["--check", "none", "--trace", names[0], "--capture", names[1], *options.split()]
    result = ptxemu("run", *recording, "--", binary, mode)
    assert result.returncode == (mode == "variance"), result.stderr
    return names


class Queries(Case):
    maxDiff = None

    def ask(self, names: list[str], question: str) -> Any:
        """The two sources must agree, but for how they number steps."""
        verb, *words = question.split()
        traced, captured = (answer("trace", verb, name, *words) for name in names)
        self.assertEqual(without_steps(traced), without_steps(captured))
        return traced

    def why(self, mode: str, question: str) -> list[Any]:
        nodes: list[Any] = self.ask(sources(mode), f"why {question}")["nodes"]
        return nodes


def line_of(node: Any) -> int:
    return int(node.get("location", {}).get("line", 0))


def marks(nodes: list[Any]) -> list[str]:
    return [MARKS[line_of(node)] for node in nodes if line_of(node) in MARKS]


def marked(nodes: list[Any], mark: str) -> Any:
    return next(node for node in nodes if line_of(node) == LINES[mark])


def of_kind(nodes: list[Any], kind: str) -> list[Any]:
    return [node for node in nodes if node["kind"] == kind]


def operation(nodes: list[Any], opcode: str) -> Any:
    return next(
        each for node in nodes for each in node.get("operations", []) if each["opcode"].startswith(opcode)
    )


class Why(Queries):
    def test_follows_the_carry_flag(self) -> None:
        nodes = self.why("carry", "arg2:u32[0]")
        self.assertIn("BORROW", marks(nodes))
        self.assertEqual(len(of_kind(nodes, "argument")), 2)
        self.assertIn("%CC.CF", json.dumps(operation(nodes, "addc")))

    def test_leads_from_the_root_through_the_subtraction_to_the_upload(self) -> None:
        for flags in ((), ("-G",)):
            nodes = self.ask(sources("variance", *flags), "why nan")["nodes"]
            self.assertIn("sqrtf", nodes[0]["location"]["text"])
            self.assertTrue(operation(nodes[:1], "sqrt")["born"])
            (variance,) = (nodes[i] for i in nodes[0]["inputs"])
            self.assertIn("- mean * mean", variance["location"]["text"])
            self.assertLess(float(variance["value"]), 0)
            (upload,) = of_kind(nodes, "copy")
            self.assertIn("cudaMemcpyHostToDevice", upload["location"]["text"])
            row = operation(nodes, "sqrt")["thread"][0]
            self.assertEqual(upload["element"]["indices"], [64 * row, 64 * row + 63])

    def test_the_tree_is_short(self) -> None:
        text = ptxemu("trace", "why", sources("variance")[0], "nan").stdout
        self.assertRegex(
            text, re.compile(r"sqrtf.*nan is born.*- mean \* mean.*64 times.*uploaded f32\[", re.S)
        )
        self.assertLess(len(text.splitlines()), 40)

    def test_follows_a_nan_alone_into_an_earlier_kernel(self) -> None:
        row = self.why("variance", "nan")[0]["operations"][0]["thread"][0]
        nodes = self.why("variance", f"arg0:f32[{64 * row + 5}]")
        self.assertEqual(
            [each["read"]["name"] for each in nodes[0]["operations"] if "read" in each],
            [f"arg1:f32[{2 * row + 1}]"],
        )
        self.assertTrue(operation(nodes, "sqrt")["born"])

    def test_goes_by_every_road(self) -> None:
        nodes = self.why("chain", "total:f32")
        total = sum((i * i + 1.5) / 4 for i in range(64, 256) if i % 64 < 32)
        self.assertEqual(float(nodes[0]["value"]), total)
        self.assertCountEqual(
            set(marks(nodes)),
            [
                "ADD",
                "SHUFFLE",
                "RECALL",
                "KEEP",
                "WEIGH",
                "STAGE",
                "ROWS",
                "CLEAR",
                "SQUARE",
                "SQUARES",
                "UPLOAD",
            ],
        )
        self.assertEqual(operation(nodes, "atom")["count"], 8)
        self.assertEqual((marked(nodes, "ROWS")["count"], marked(nodes, "CLEAR")["count"]), (96, 160))
        self.assertEqual(marked(nodes, "UPLOAD")["element"]["indices"], [64, 223])
        self.assertEqual(
            (marked(nodes, "SQUARES")["subject"], marked(nodes, "SQUARES")["value"]), ("arg2", "1.5")
        )
        self.assertCountEqual(
            [node["element"]["name"] for node in of_kind(nodes, "initial")],
            ["total:f32[0]", "weights:f32[1]"],
        )
        self.assertFalse(any(node["partial"] for node in nodes))

    def test_names_the_one_element_that_spoiled_a_sum(self) -> None:
        nodes = self.why("spoiled", "total:f32")
        self.assertEqual({node["value"] for node in nodes}, {"nan"})
        self.assertEqual((marks(nodes)[-1], nodes[-1]["element"]["indices"]), ("UPLOAD", [70, 70]))
        self.assertEqual(marks(self.why("spoiled", "nan")), ["SQUARE", "UPLOAD"])
        self.assertIn("CLEAR", marks(self.why("spoiled", "total:f32 --all")))

    def test_finds_a_writer_that_changed_nothing(self) -> None:
        store = operation(self.why("same", "arg1:f32[130]"), "st")
        self.assertEqual((store["block"], store["thread"]), ([2, 0, 0], [2, 0, 0]))

    def test_names_the_allocation_of_unwritten_bytes(self) -> None:
        (origin,) = of_kind(self.why("unwritten", "arg1:f32[3]"), "unwritten")
        self.assertEqual(line_of(origin), LINES["ALLOCATE"])

    def test_does_not_blame_a_store_that_the_host_overwrote(self) -> None:
        nodes = self.why("managed", "arg1:f32[5]")
        self.assertEqual([(n["value"], n["memory"]) for n in of_kind(nodes, "host")], [("9", "managed")])
        self.assertEqual(of_kind(self.why("managed", "arg1:f32[6]"), "host"), [])

    def test_says_where_a_narrowed_recording_is_blind(self) -> None:
        nodes = self.ask(sources("chain", options="--launch 1"), "why total:f32")["nodes"]
        launch, variable = of_kind(nodes, "untraced")
        self.assertEqual((line_of(launch), variable["element"]["array"]), (LINES["SQUARES"], "total"))
        self.assertEqual(of_kind(nodes, "unwritten"), [])

    def test_crosses_a_matrix_product_and_an_asynchronous_copy(self) -> None:
        nodes = self.why("matrix", "arg2:f32[42]")
        product = operation(nodes, "mma")
        self.assertEqual((product["cell"], float(product["value"])), ("D[5][2]", 2 * sum(range(80, 96))))
        copy = operation([marked(nodes, "COPY")], "cp.async")
        self.assertEqual((copy["read"]["array"], copy["read"]["indices"]), ("arg0", [80, 95]))
        self.assertEqual(operation(nodes, "ld.global")["read"]["indices"], [32, 47])

        nodes = self.why("matrix", "arg2:f32[29]")
        operands = operation(nodes, "mma")["operands"]
        self.assertEqual([each["name"] for each in operands if each["value"] == "nan"], ["A[3][11]"])
        self.assertEqual(marked(nodes, "UPLOAD")["element"]["indices"], [59, 59])
        self.assertEqual(marked(self.why("matrix", "nan"), "UPLOAD")["element"]["indices"], [59, 59])

    def test_crosses_shuffles_that_meet(self) -> None:
        for element, mark, value in ((3, "HIGH", "57"), (20, "LOW", "5")):
            nodes = self.why("blocks", f"arg1:f32[{element}] --kernel meet")
            self.assertEqual((marks(nodes), marked(nodes, mark)["value"]), ([mark, "UPLOAD"], value))

    def test_crosses_to_other_blocks(self) -> None:
        offer = marked(self.why("blocks", "arg1:f32[2] --kernel swap"), "OFFER")
        self.assertEqual((offer["value"], offer["operations"][0]["block"]), ("15", [3, 0, 0]))
        self.assertEqual(marks(self.why("blocks", "arg0:f32[1]")), ["RECEIVE", "SEND", "UPLOAD"])

    def test_starts_at_a_step_a_line_or_shared_memory(self) -> None:
        where = "--launch 0 --block 2 --thread 3"
        expected = self.why("chain", "arg1:f32[131] --launch 0")
        self.assertEqual(self.why("chain", f"{where} --line {LINES['SQUARE']}"), expected)
        for name in sources("chain"):
            store = answer("trace", "show", name, *where.split(), "--line", LINES["SQUARE"])["events"][-1]
            asked = ["trace", "why", name, *where.split(), "--step", store["step"]]
            self.assertEqual(without_steps(answer(*asked)["nodes"]), without_steps(expected))
            address = answer(*asked, "--register", store["operands"][0]["name"])["nodes"]
            self.assertEqual([node["subject"] for node in of_kind(address, "argument")], ["arg1"])
        self.assertEqual(marked(self.why("chain", "tile:f32[62] --block 1"), "UPLOAD")["value"], "129")

    def test_a_line_stands_for_its_float_and_not_for_its_loop(self) -> None:
        line = next(n for n, text in enumerate(VARIANCE.read_text().splitlines(), 1) if "sum += row" in text)
        last = self.why("variance", f"--line {line} --thread 0")[0]["operations"][0]
        self.assertEqual((last["opcode"], last["value"], last["count"]), ("add.f32", "192000", 64))

    def test_follows_addresses_on_request(self) -> None:
        nodes = self.why("chain", "arg1:f32[131] --launch 0 --addresses")
        self.assertCountEqual(
            [node["subject"] for node in of_kind(nodes, "argument")], ["arg0", "arg1", "arg2"]
        )

    def test_a_bad_question_says_what_is_wrong(self) -> None:
        trace, capture = sources("chain")
        for words, message in {
            f"{trace}": "expected something to explain",
            f"{trace} arg0[3": "expected an element such as",
            f"{trace} arg0[3]": "the type of arg0 is not known",
            f"{trace} arg0:f32[256]": "only 256 elements",
            f"{trace} arg5:f32[0]": "in no launch",
            f"{trace} @0x10": "lies in no allocation",
            f"{trace} --step 999999": "fit no step",
            f"{capture} --step 9": "add --launch and --block",
        }.items():
            self.assert_says(ptxemu("trace", "why", *words.split()), 2, message)
        self.assert_says(ptxemu("trace", "why", capture, "nan"), 0, "nan does not appear")


class Find(Queries):
    def test_lists_the_uses_of_an_element_by_the_host_and_by_threads(self) -> None:
        found = self.ask(sources("chain"), "find arg0:f32[65]")
        self.assertEqual(marks(found["matches"]), ["CLEAR", "ROWS", "STAGE"])
        load = found["matches"][-1]
        self.assertEqual(
            (load["block"], load["thread"], load["read"]["value"]), ([1, 0, 0], [1, 0, 0], "16642.5")
        )
        self.assertEqual(
            marks(self.ask(sources("chain"), "find arg0:f32[40]")["matches"]), ["CLEAR", "STAGE"]
        )
        self.assertEqual(self.ask(sources("chain"), f"find @{found['address']}")["writes"], 2)

    def test_shows_what_atomics_wrote(self) -> None:
        updates = self.ask(sources("chain"), "find total:f32")["matches"]
        self.assertEqual(len(updates), 8)
        self.assertEqual([each["read"] for each in updates[1:]], [each["written"] for each in updates[:-1]])
        (birth,) = self.ask(sources("chain"), f"find {updates[-1]['written']['value']}")["matches"]
        self.assertEqual((birth["born"], line_of(birth)), (True, LINES["ADD"]))

    def test_finds_a_flush(self) -> None:
        (flush,) = self.ask(sources("waste"), "find flushed")["matches"]
        self.assertEqual((line_of(flush), flush["lanes"]), (LINES["FLUSH"], [1, 2, 3]))
        self.assertEqual(marked(self.why("waste", "flushed"), "UPLOAD")["value"], "1")


class Tables(Queries):
    def test_stats_name_the_lines_that_waste(self) -> None:
        kernel, _ = self.ask(sources("waste"), "stats")["kernels"]
        stride = marked(kernel["lines"], "STRIDE")
        self.assertEqual(
            stride["global"], {"requests": 1, "uncoalesced": 1, "sectors": 32, "ideal_sectors": 4}
        )
        self.assertEqual(
            stride["shared"], {"requests": 1, "conflicted": 1, "passes": 32, "bank_conflicts": 31}
        )
        self.assertEqual([stride["floats"][key] for key in ("least", "greatest", "smallest")], [0, 248, 8])
        self.assertEqual(marked(kernel["lines"], "BRANCH")["divergent_branches"], 1)
        shown = self.ask(sources("waste"), "show --launch 0")["events"]
        for parts in (kernel["lines"], kernel["opcodes"]):
            self.assertEqual(sum(part["instructions"] for part in parts), len(shown) - 1)
        self.assert_says(
            ptxemu("trace", "stats", sources("waste")[0]), 0, "uncoalesced", "bank conflicts", "divergence"
        )

    def test_stats_find_no_waste_in_a_tidy_kernel(self) -> None:
        total = self.ask(sources("chain"), "stats --kernel square")["total"]
        self.assertEqual((total["global"]["sectors"], total["global"]["uncoalesced"]), (64, 0))
        self.assertEqual(total["active_lanes"], 32 * total["instructions"])

    def test_stats_count_tiles_and_texels(self) -> None:
        (kernel,) = self.ask(sources("tiles"), "stats")["kernels"]
        expected = {
            "FRAGMENT": (1024, 32, 0),
            "STAGED": (0, 0, 1024),
            "TEXEL": (64, 16, 0),
            "BULK": (256, 8, 256),
        }
        for mark, figures in expected.items():
            self.assertEqual(tuple(marked(kernel["lines"], mark)["tiles"].values()), (1, *figures), mark)

    def test_both_exports_hold_the_same_table(self) -> None:
        for name in sources("spoiled"):
            asked = ["trace", "export", name, "--launch", "0", "--block", "1"]
            rows = [json.loads(line, parse_constant=self.fail) for line in ptxemu(*asked).stdout.splitlines()]
            table = list(csv.DictReader(io.StringIO(ptxemu(*asked, "--format", "csv").stdout)))
            self.assertEqual([list(row) for row in rows], [list(row) for row in table])
            self.assertEqual(
                [row["bits"] or "" for row in rows], [row["bits"].replace("0x_", "0x") for row in table]
            )
            sums = [row for row in rows if row["opcode"].startswith("fma") and row["role"] == "result"]
            self.assertEqual(
                [row["value"] for row in sums], [None if i == 70 else i * i + 1.5 for i in range(64, 128)]
            )
            self.assertEqual(
                (sums[6]["class"], sums[6]["thread_x"], sums[6]["line"]), ("nan", 6, LINES["SQUARE"])
            )


if __name__ == "__main__":
    main()
