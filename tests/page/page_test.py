"""Opens `--report FILE.html` in a headless browser, and reads what the page has become."""

import functools
import html
import json
import re
import shutil
from pathlib import Path

from commands import PTXEMU, WORK, Case, execute, main, marked_lines, nvcc, ptxemu

HERE = Path(__file__).resolve().parent
LINE = marked_lines(HERE / "subject.cu")
MARKUP = "</script><img src=x onerror=document.write(1)><!--/*DATA*/"
BROWSER = next(filter(None, map(shutil.which, ("google-chrome", "chromium", "chromium-browser"))), "chromium")


@functools.cache
def subject() -> Path:
    source = WORK / "<b>&amp;.cu"
    source.write_text((HERE / "subject.cu").read_text().replace("// ROOT", f"// {MARKUP} ROOT"))
    return nvcc(source, "subject")


def opened(name: str, script: str = "") -> str:
    """The body once its scripts have run. What `script` returns is in its last element, <output>."""
    page = WORK / name.split("#")[0]
    probe = f"document.body.append(Object.assign(document.createElement('output'), {{value: (() => {{ {script} }})()}}))"
    (WORK / "probed.html").write_text(
        page.read_text().replace("</body>", f"<script type=module>{probe}</script></body>")
    )
    flags = (
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        f"--user-data-dir={WORK}/browser",
        "--window-size=1300,900",
    )
    result = execute(BROWSER, *flags, "--dump-dom", f"file://{WORK}/probed.html#{name.partition('#')[2]}")
    assert result.returncode == 0, result.stderr
    return result.stdout[result.stdout.index("<body>") :]


def text_of(body: str) -> str:
    return html.unescape(re.sub("<[^>]*>", "", body))


def output_of(body: str) -> str:
    return text_of(body[body.rindex("<output>") :]).strip()


def report(scene: str, *options: str) -> str:
    ptxemu("run", *options, "--report", f"{scene}.html", "--", subject(), scene, MARKUP)
    return f"{scene}.html"


def hit(name: str) -> list[list[int]]:
    """The cells that are lit in each map of the page."""
    maps = re.findall(r'"cells":"(\d+)"', (WORK / name).read_text())
    return [[i for i, level in enumerate(cells) if level != "0"] for cells in maps]


COUNT_COLOURS = """
  const canvas = [...document.querySelectorAll('canvas')].at(-1);
  const words = new Uint32Array(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer);
  const isUnwritten = x => words[Math.floor(x * canvas.width)] === 0xff453b34;
  return [0.1, 0.2, 0.3, 0.7].map(isUnwritten).join() + ' ' + document.querySelector('.pictures section:last-child input').value;
"""

CLICK_UPLOAD = """
  [...document.querySelectorAll('a.node')].find(node => node.textContent.includes('cudaMemcpy')).click();
  return document.querySelector('.source .tied b').textContent + ' ' + document.querySelectorAll('.graph path').length;
"""

NODES = "return [...document.querySelectorAll('.node')].map(node => node.textContent).join('|')"


class Page(Case):
    def test_a_nan_among_a_million_threads(self) -> None:
        name = report("million")
        self.assertLess((WORK / name).stat().st_size, 5_000_000)
        self.assertNotRegex((WORK / name).read_text(), r"(src|href)=[\"']?(http|//)")
        body = opened(name, CLICK_UPLOAD)
        text = text_of(body)
        for part in (
            "NaN is born",
            "sqrt.rn.f32",
            "4 of 4096 blocks",
            "256 of 256 threads",
            "stream 1",
            "default stream",
        ):
            self.assertIn(part, text)
        self.assertRegex(body, rf'class="row fault[^"]*"><b>{LINE["ROOT"]}</b>')
        line, edges = output_of(body).split()
        self.assertEqual(int(line), LINE["UPLOAD"])
        self.assertGreaterEqual(int(edges), 3)

        self.assertGreaterEqual(text.count(MARKUP), 2)  # in the source, and in the command
        self.assertIn("<b>&amp;.cu", text)
        self.assertNotIn("<img", body)

    def test_a_wrong_pitch_shows(self) -> None:
        body = opened(report("pitch"), COUNT_COLOURS)
        self.assertIn("unwritten", text_of(body))
        self.assertEqual(output_of(body), "false,false,true,true 512")

    def test_a_replay_and_a_second_finding(self) -> None:
        ptxemu("run", "--capture", "two", "--", subject(), "two")
        ptxemu("replay", "two", "--report", "two.html")
        body = opened("two.html#2", "return document.querySelector('h2').textContent")
        self.assertRegex(output_of(body), "^out-of-bounds")
        self.assertIn("beyond the end", text_of(body))
        self.assertEqual(len(re.findall(r'<a href="#\d"', body[: body.index("</nav>")])), 2)

    def test_the_graph_starts_at_the_wrong_half_of_a_vector(self) -> None:
        body = opened(report("pair"), "return document.querySelector('.node b').textContent")
        self.assertEqual(output_of(body), "nan")

    def test_a_diff_has_a_map_of_its_errors(self) -> None:
        recording = HERE.parent / "gpu/recorded/options"
        words = "diff", recording, "--fusion", "off", "--json", "--report"
        result = execute(PTXEMU, *words, "diff.html", CUDA_VISIBLE_DEVICES="")
        (buffer,) = json.loads(result.stdout)["launches"][0]["buffers"]
        body = opened("diff.html")
        (cells,) = re.findall(r'"cells":"(\d+)"', (WORK / "diff.html").read_text())
        self.assertEqual((len(cells), len(cells) - cells.count("0")), (300, buffer["differing"]))
        self.assertEqual(cells[buffer["worst"]["index"]], max(cells))
        for part in "ptxas's optimisation", "1 launch different", "up to 4 ULP", "add.f32":
            self.assertIn(part, text_of(body))
        self.assert_says(ptxemu(*words, "diff.sarif"), 2, ".html")

    def test_kernel_and_launch_narrow_the_pictures(self) -> None:
        for option in "--kernel=root", "--launch=1":
            with self.subTest(option):
                text = text_of(opened(report("two", option)))
                self.assertIn("cudaMemcpy", text)
                self.assertIn("Finding 2 has no pictures: launch 2 was not captured", text)

    def test_no_findings(self) -> None:
        self.assertIn("No findings", text_of(opened(report("nothing"))))


class AfterAsynchronousCopies(Case):
    """A copy's landing is a step too, and the graph must start at the step that the finding means."""

    def test_the_graph_leads_from_the_nan_to_the_upload(self) -> None:
        program = nvcc(HERE / "copies.cu", "copies")
        lines = marked_lines(HERE / "copies.cu")
        for scene in (
            "load",
            "bulk_load",
            "bulk_store",
            "from_peer",
            "store_async",
            "tensor_load",
            "tensor_store",
        ):
            with self.subTest(scene):
                ptxemu("run", "--report", f"{scene}.html", "--", program, scene)
                nodes = output_of(opened(f"{scene}.html", NODES)).split("|")
                self.assertIn("arg1:f32[148] <- ", nodes[0])
                self.assertIn(f"copies.cu:{lines['ROOT']}", " ".join(nodes))
                self.assertIn("cudaMemcpy", nodes[-1])
                self.assertNotIn("unwritten", " ".join(nodes))


class Accuracy(Case):
    def test_a_line_with_its_outputs_and_their_map(self) -> None:
        ptxemu("run", "--capture", "cancel", "--", subject(), "cancel", MARKUP)
        self.assert_says(ptxemu("accuracy", "cancel", "--report", "cancel.html"), 0)
        body = opened("cancel.html")
        self.assertNotIn("<img", body)
        for part in "cancellation", f".cu:{LINE['CANCEL']}", "arg0 of cancel", "64 f32", "were exact":
            self.assertIn(part, text_of(body))
        self.assertEqual(hit("cancel.html"), [[*range(32, 64)]])

        ptxemu("accuracy", "cancel", "--tolerance", 0.5, "--report", "tolerant.html")
        self.assertRegex(text_of(opened("tolerant.html")), "within the tolerance.*arg0 of cancel")


class Maps(Case):
    def test_both_sides_of_a_race_in_shared_memory(self) -> None:
        name = report("tiles", "--check", "race")
        self.assertEqual(hit(name), [[*range(1, 64, 2)], [*range(32, 224), *range(249, 255)]])
        text = text_of(opened(name))
        for part in "32 of 64 blocks", "198 of 256 threads", "198 times", "32 times":
            self.assertIn(part, text)

    def test_every_reader_before_a_write_in_another_block(self) -> None:
        self.assertEqual(hit(report("late", "--check", "race")), [[*range(6), 15], [*range(64), 100]])

    def test_a_race_among_a_million_threads(self) -> None:
        name = report("tally", "--check", "race")
        self.assertEqual(hit(name), [[*range(4096)], [*range(256)]])
        self.assertLess((WORK / name).stat().st_size, 200_000)

    def test_each_copy_of_an_unrolled_line(self) -> None:
        self.assertEqual(hit(report("unrolled", "--check", "race")), [[*range(8)]])

    def test_the_threads_at_a_barrier_that_others_skip(self) -> None:
        name = report("split")
        self.assertEqual(hit(name), [[*range(0, 64, 4)], [*range(64)]])
        self.assertIn("16 times", text_of(opened(name)))

    def test_lanes_outside_their_mask(self) -> None:
        self.assertEqual(hit(report("mask")), [[0, 1, 2], [*range(24, 32), *range(56, 64)]])

    def test_the_lanes_whose_assertion_fails(self) -> None:
        self.assertEqual(hit(report("insist")), [[2], [*range(5, 32)]])

    def test_a_deadlock(self) -> None:
        self.assertEqual(hit(report("stuck")), [[*range(64)]])


main()
