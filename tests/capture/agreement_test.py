"""Findings that depend on the host's part in a run are the same with a capture, and in its replay."""

from pathlib import Path

from commands import Case, main, nvcc, ptxemu

PROGRAMS = Path(__file__).resolve().parent.parent / "programs"


class Agreement(Case):
    def assert_both_say(self, name: str, status: int, words: str, *flags: str) -> None:
        program = nvcc(PROGRAMS / name, Path(name).stem + "".join(flags), *flags)
        capture = f"{program.name}.capture"
        self.assertIn(words, ptxemu("run", "--capture", capture, "--", program).stderr)
        self.assert_says(ptxemu("replay", capture), status, words)

    def test_managed_memory(self) -> None:
        self.assert_both_say("unwritten/managed_never_cleared.cu", 1, "[uninitialized]")
        self.assert_both_say("unwritten/managed_never_cleared.cu", 0, "no findings", "-DFIXED")
        self.assert_both_say("unwritten/managed_written_between_launches.cu", 0, "no findings")

    def test_a_workspace(self) -> None:
        self.assert_both_say("unwritten/padded_tile_workspace.cu", 0, "no findings")
        self.assert_both_say("unwritten/workspace_read_by_a_later_kernel.cu", 1, "reaches the host")

    def test_nans_from_the_host(self) -> None:
        self.assert_both_say("floats/uploaded_through_two_kernels.cu", 0, "a NaN from the host")


main()
