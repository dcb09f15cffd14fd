"""Tests the stream-order check on buffers that a program hands to files, pipes and sockets."""

import functools
import json
from pathlib import Path

from commands import WORK, Case, main, marked_lines, nvcc, ptxemu, unless_thread_sanitizer

SOURCE = Path(__file__).resolve().with_name("io.cu")
LINE = marked_lines(SOURCE)
OUTPUT = "write", "pwrite", "writev", "pwritev", "send", "sendto", "sendmsg", "fwrite", "ofstream"
INPUT = "read", "pread", "readv", "preadv", "recv", "recvfrom", "recvmsg", "fread", "ifstream"


@functools.cache
def program(*flags: str) -> Path:
    return nvcc(SOURCE, f"io{len(flags)}", "-w", *flags)


class Io(Case):
    def check(
        self, functions: tuple[str, ...], scene: str, says: str = "", *flags: str, at: str = ""
    ) -> None:
        for function in functions:
            with self.subTest(function, scene=scene):
                command = "sh", "-c", '"$@"; echo status $?', "sh", program(*flags), function, scene
                result = ptxemu("run", "--check", "stream-order", "--report", "io.json", "--", *command)
                self.assert_says(result, 1 if says else 0, "status 0", says)
                findings = json.loads((WORK / "io.json").read_text())["findings"]
                self.assertEqual(
                    [(each["kind"], each["location"]["line"]) for each in findings],
                    [("stream-order", LINE[at or function.upper()])] if says else [],
                    result.stderr,
                )

    def test_results_are_written_too_early(self) -> None:
        self.check(OUTPUT, "download", "host code reads byte 256 of")
        self.check(OUTPUT, "managed", "host code reads byte 32768 of")

    def test_a_buffer_is_refilled_too_early(self) -> None:
        self.check(INPUT, "upload", "host code writes byte 256 of")
        self.check(INPUT, "managed", "host code writes byte 32768 of")

    def test_correct_programs(self) -> None:
        self.check(OUTPUT + INPUT, "waited")
        self.check(OUTPUT + INPUT, "beside")
        self.check(OUTPUT, "upload")

    def test_only_the_bytes_that_were_moved_count(self) -> None:
        self.check(INPUT, "short")

    def test_work_comes_to_a_page_that_a_blocked_call_will_fill(self) -> None:
        self.check(("read", "recv"), "blocked")

    def test_the_page_is_watched_again_afterwards(self) -> None:
        self.check(("write", "fread"), "afterwards", "host code reads byte 0 of", at="AFTERWARDS")

    def test_a_hardened_build(self) -> None:
        flags = "-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", "-Xlinker=-z,now"
        self.check(("pwrite", "fwrite", "ofstream"), "download", "host code reads", *flags)
        self.check(("pread", "recv", "fread"), "upload", "host code writes", *flags)

    @unless_thread_sanitizer("cannot be combined with AddressSanitizer")
    def test_under_address_sanitizer(self) -> None:
        self.check(("write", "fwrite"), "download", "host code reads", "-Xcompiler=-fsanitize=address")


main()
