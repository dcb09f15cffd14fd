"""What every command must do with odd or hostile files. Readers' own tests are beside those readers."""

from pathlib import Path

from commands import WORK, Case, Finished, main, ptxemu

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
KERNEL = """.entry root(.param .u64 out) {
  .reg .f32 %f; .reg .u64 %out;
  .loc 1 2 1
  sqrt.rn.f32 %f, -1.0;
  ld.param.u64 %out, [out];
  st.global.f32 [%out], %f;
}
"""
SHAPE = ("--grid-dim", 1, "--block-dim", 1)
CLEARS_THE_SCREEN = "\x1b[2J"


def write_ptx(name: str, source: Path) -> str:
    (WORK / name).write_text(f'{HEADER}.file 1 "{source}"\n{KERNEL}')
    return name


def launch(file: str, *options: object) -> Finished:
    return ptxemu("launch", file, *SHAPE, *options, "--", "out:f32[1]")


def questions(capture: str) -> list[Finished]:
    """Every command that shows a capture's source."""
    return [
        ptxemu("replay", capture, "--report", "r.json", "--report", "r.html", "--trace", "r.trace"),
        ptxemu("merge", "r.json"),
        ptxemu("replay", capture, "--list"),
        ptxemu("bisect", capture, "--until", "finite"),
        ptxemu("accuracy", capture, "--report", "a.html"),
        ptxemu("debug", capture, "--batch", "--ex", "catch nan", "--ex", "run", "--ex", "list", "--ex", "bt"),
        *(
            ptxemu("trace", question, source, *words)
            for source in (capture, "r.trace")
            for question, *words in (["show"], ["stats"], ["why", "nan"], ["find", "nan"], ["export"])
        ),
    ]


class Hostile(Case):
    def test_a_capture_shows_no_file_from_the_disk(self) -> None:
        secret = WORK / "secret"
        launch(write_ptx("prying.ptx", secret), "--capture", "prying")
        secret.write_text("password\npassword\n")
        self.assertIn("password", launch("prying.ptx").stderr)
        results = questions("prying")
        self.assert_says(results[0], 1, "secret:2")
        for result in results:
            self.assertNotIn("password", result.stdout + result.stderr, result.args)
        for report in "r.json", "r.html":
            self.assertNotIn("password", (WORK / report).read_text())

    def test_control_characters_never_reach_the_terminal(self) -> None:
        source = WORK / f"a{CLEARS_THE_SCREEN}\x9b.cu"
        source.write_text(f"\nsqrtf(-1); // {CLEARS_THE_SCREEN}\x9b\x07\n")
        file, capture = write_ptx(f"k{CLEARS_THE_SCREEN}.ptx", source), f"c{CLEARS_THE_SCREEN}"
        first = launch(file, "--capture", capture)
        self.assert_says(first, 1, "// \\x1b[2J")
        others = [ptxemu("inspect", file), launch(file, "--json"), ptxemu("inspect", file, "--json")]
        mistakes = [
            ptxemu(word, f"no{CLEARS_THE_SCREEN}") for word in ("inspect", "replay", "merge", "debug")
        ]
        for result in first, *others, *mistakes, *questions(capture):
            self.assertNotRegex(result.stdout + result.stderr, "[\x1b\x07]", result.args)
            if "--json" not in result.args and "export" not in result.args:
                self.assertNotIn("\x9b", result.stdout + result.stderr, result.args)

    def test_past_a_limit_is_refused(self) -> None:
        many = 100_000
        for body, complaint in [
            ("{" * many, "nest"),
            (".reg .u32 %r; mov.u32 %r, " + "(" * many, "nest"),
            (".reg .u32 %r; mov.u32 %r, " + "-" * many, "nest"),
            (".local .u8 a" + "[1]" * many + ";", "dimensions"),
            (".local .u8 a<100000000>;", "too much memory"),
            ("add" + ".u32" * many + ";", "too long"),
        ]:
            (WORK / "deep.ptx").write_text(f"{HEADER}.entry deep() {{\n{body}\n}}\n")
            self.assert_says(ptxemu("inspect", "deep.ptx"), 2, "deep.ptx:5:", complaint)


class AsPeopleSaveThem(Case):
    def test_windows_text_in_a_folder_with_spaces_and_accents(self) -> None:
        folder = WORK / "mes données"
        folder.mkdir()

        def save(name: str, text: str) -> str:
            (folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
            return f"{folder.name}/{name}"

        source = save("ré el.cu", "\nsqrtf(-1);\n")
        ptx = save("ré el.ptx", (WORK / write_ptx("unix.ptx", WORK / source)).read_text())
        result = launch(ptx, "--capture", folder / "c é", "--report", folder / "r é.json")
        self.assert_says(result, 1, f"{source}:2:1: error", "2 | sqrtf(-1);\n")
        self.assert_says(ptxemu("inspect", ptx), 0, "root")
        self.assert_says(launch(ptx, "--suppress", save("connus", "nan file:ré el.cu:2\n")), 0, "suppressed")
        self.assertEqual(
            ptxemu("merge", save("r.json", (folder / "r é.json").read_text())).stderr, result.stderr
        )
        script = save("script", "catch nan\nrun\n")
        self.assert_says(ptxemu("debug", folder / "c é", "--batch", "-x", script), 0, "NaN is born")


if __name__ == "__main__":
    main()
