"""Tests `ptxemu debug`, by scripts and through a pseudo-terminal."""

import functools
import json
import os
import pty
import re
import select
import struct
import termios
import time
from pathlib import Path

from commands import PTXEMU, WORK, Case, execute, main, marked_lines, nvcc, ptxemu, NVCC

SOURCE = Path(__file__).resolve().with_name("subject.cu")
LINE = marked_lines(SOURCE)
BUILDS = "-G", "-lineinfo"


@functools.cache
def subject(build: str) -> Path:
    if build == "-lineinfo":
        return nvcc(SOURCE, "optimised")
    result = execute(
        NVCC, "-arch=sm_90", "-g", "-cudart=shared", *build.split(), SOURCE, "-o", f"subject{build}"
    )
    assert result.returncode == 0, result.stderr
    return WORK / f"subject{build}"


@functools.cache
def captured(scene: str, build: str) -> str:
    ptxemu("run", "--check", "none", "--capture", scene + build, "--", subject(build), scene)
    return scene + build


class Scripted(Case):
    def debug(self, scene: str, build: str, *commands: str, status: int = 0) -> list[str]:
        """What each command printed, complaints included."""
        words = [word for command in commands for word in ("--ex", command, "--ex", "echo @@")]
        result = execute(
            "sh", "-c", '"$@" 2>&1', "sh", PTXEMU, "debug", captured(scene, build), "--batch", *words
        )
        self.assertEqual(result.returncode, status, result.stdout)
        return result.stdout.split("@@\n")[:-1]

    def assert_has(self, text: str, *parts: object) -> None:
        for part in parts:
            self.assertIn(str(part), text)

    def assert_at(self, text: str, marker: str, *parts: object) -> None:
        self.assert_has(text, f"{LINE[marker]}\t", *parts)


class Watching(Scripted):
    def test_one_element_of_a_million(self) -> None:
        for build, element in zip(BUILDS, ("out[654321]", "arg1:f32[654321]"), strict=True):
            commands = f"watch {element}", "run", "reverse-stepi", f"print {element}", "reverse-stepi"
            commands += "info operands", "continue", "continue", "reverse-continue", f"print {element}"
            _, stop, _, before, _, operands, again, second, back, restored = self.debug(
                "million", build, *commands
            )
            thread = "block (2555,0,0), thread (241,0,0)"
            self.assert_at(stop, "STORE", "Old value = 7\n", "New value = 1308649\n", "launch 0, " + thread)
            self.assert_has(before, " = 7\n")
            self.assert_has(operands, "add", " = 7 (0x40e00000)", " = 1308642 ")
            self.assert_has(again, "New value = 1308649\n")
            self.assert_has(second, "Old value = 1308649\n", "New value = 3271612\n", "launch 1, " + thread)
            self.assert_has(back, "New value = 1308649\n", "launch 1")
            self.assert_has(restored, " = 1308649\n")

    def test_shared_memory_and_a_register(self) -> None:
        commands = "start", "watch tile[1][5]", "continue", "delete", "run", "start", "thread 2", "next 2"
        outputs = self.debug("update", "-G", *commands, "watch sum", "continue", "continue")
        self.assert_at(outputs[2], "TILE", "thread (37,0,0)", f"New value = {2 * 37**2 + 38**2 + 39**2}\n")
        self.assert_has(outputs[-1], "Old value = 4\n", "New value = 13\n")

    def test_atomics_with_a_condition(self) -> None:
        _, stop, back = self.debug(
            "roots", "-lineinfo", "watch *arg1 if block == 2", "run", "reverse-continue"
        )
        self.assert_at(stop, "ATOMIC", "block (2,0,0)")
        self.assert_has(back, "st")

    def test_an_address(self) -> None:
        address = self.debug("update", "-lineinfo", "print &arg1[64]")[0].split()[-1]
        for text, value in (
            (f"*(float *) {address}", 4293.125),
            (f"{address}:f32", 4293.125),
            (address, 0x45862900),
        ):
            self.assert_at(
                self.debug("update", "-lineinfo", f"watch {text}", "run")[1],
                "RESULT",
                f"New value = {value}\n",
                "block (1,0,0)",
            )

    def test_a_name_that_means_nothing(self) -> None:
        self.assert_has(
            self.debug("million", "-lineinfo", "watch out[5]", "run")[1], "meant no memory", "ended"
        )


class Breaking(Scripted):
    def test_conditions_and_both_directions(self) -> None:
        for build in BUILDS:
            point = f"break subject.cu:{LINE['STORE']} block 4000 if threadIdx.x % 100 == 99 && launch == 1"
            outputs = self.debug("million", build, point, "run", "c", "c", "rc", "rc", "rc")
            for output, thread in zip(outputs[1:], (99, 199, None, 199, 99, None), strict=True):
                self.assert_has(
                    output, f"launch 1, block (4000,0,0), thread ({thread}," if thread else "The capture"
                )

    def test_a_kernel_is_hit_once_a_launch(self) -> None:
        outputs = self.debug("million", "-lineinfo", "break saxpy", "run", "continue", "continue", "info b")
        self.assert_has(outputs[2], "launch 1, block (0,0,0), thread (0,0,0)")
        self.assert_has(outputs[3] + outputs[4], "ended", "hit 2 times")

    def test_on_a_value_in_a_loop(self) -> None:
        commands = f"tbreak {LINE['LOOP']} if k == 2 && sum > 2000", "run", "print sum", "print t", "continue"
        _, stop, total, last, end = self.debug("update", "-G", *commands)
        self.assert_at(stop, "LOOP", "thread (32,0,0)")
        self.assertEqual((total, last), (f"sum = {32**2 + 33**2}\n", f"t = {33**2}\n"))
        self.assert_has(end, "ended")

    def test_each_call_of_a_recursion(self) -> None:
        outputs = self.debug(
            "recurse", "-G", "break factorial", "run", "continue 3", "print n", "up 2", "print n", "c"
        )
        self.assertEqual((outputs[3], outputs[5]), ("n = 1\n", "n = 3\n"))
        self.assert_has(outputs[6], "ended")

    def test_catching_finds_the_turn_of_the_loop(self) -> None:
        _, stop, operands, why = self.debug("roots", "-lineinfo", "catch nan", "run", "info operands", "why")
        self.assert_at(stop, "ROOT", "square root of a negative", "block (3,0,0), thread (63,0,0)")
        self.assert_has(operands, "sqrt", " = -1 (")
        self.assert_has(why, "nan is born", f"subject.cu:{LINE['UPLOAD']}")

    def test_a_host_pointer_is_still_one_in_a_capture(self) -> None:
        self.assert_at(
            self.debug("host", "-lineinfo", "catch host-pointer", "run")[1], "STRAY", "[host-pointer]"
        )

    def test_a_kernel_that_was_stopped_pauses_and_has_a_page(self) -> None:
        options = "--timeout", 0.2, "--capture", "endless-G", "--report", "endless.html"
        self.assert_says(ptxemu("run", *options, "--", subject("-G"), "endless"), 1, "after 0.2 s")
        self.assertIn("forever", (WORK / "endless.html").read_text())
        result = ptxemu("debug", "endless-G", "--batch", "--ex", "run", "--ex", "print turns > 1000")
        self.assert_says(result, 0, "did not end in the run", "FOREVER", "= true")

    def test_a_fault_stops_by_itself(self) -> None:
        self.assert_at(self.debug("stray", "-lineinfo", "run")[0], "STRAY", "out-of-bounds")


class Stepping(Scripted):
    def test_calls_forwards_and_backwards(self) -> None:
        walk = [("run", "CALL"), ("next", "RESULT"), ("reverse-next", "CALL"), ("step", "PRODUCT")]
        walk += [("next", "RETURN"), ("reverse-step", "PRODUCT"), ("reverse-finish", "CALL")]
        outputs = self.debug(
            "update", "-G", f"tbreak {LINE['CALL']} block 1", *(command for command, _ in walk)
        )
        for output, (_, marker) in zip(outputs[1:], walk, strict=True):
            self.assert_at(output, marker)

    def test_the_stepped_thread_stops_at_a_breakpoint_on_its_way(self) -> None:
        start = f"tbreak {LINE['CALL']} block 1 thread 37", "run", f"break {LINE['RETURN']}"
        for way in ["next"], ["next 3"], [f"until {LINE['RESULT']}"], ["step", "finish"]:
            *_, stop, thread = self.debug("update", "-G", *start, *way, "print threadIdx.x")
            self.assert_at(stop, "RETURN", "Breakpoint 2")
            self.assertNotIn("Value returned", stop)
            self.assert_has(thread, "= 37\n")

    def test_it_does_so_backwards_too(self) -> None:
        start = f"tbreak {LINE['RESULT']} block 1 thread 37", "run", f"break {LINE['PRODUCT']}"
        for way in ["reverse-next"], ["reverse-next 2"], ["reverse-step 2", "reverse-finish"]:
            *_, stop, thread = self.debug("update", "-G", *start, *way, "print threadIdx.x")
            self.assert_at(stop, "PRODUCT", "Breakpoint 2")
            self.assert_has(thread, "= 37\n")

    def test_steps_pass_the_breakpoints_of_other_threads(self) -> None:
        others = (f"break {LINE['RETURN']} thread {thread}" for thread in (3, 36))
        start = f"tbreak {LINE['CALL']} block 1 thread 37", "run", *others
        *_, forwards, backwards = self.debug("update", "-G", *start, "next", "reverse-next")
        self.assert_at(forwards, "RESULT")
        self.assert_at(backwards, "CALL")

    def test_inlined_frames(self) -> None:
        for build in BUILDS:
            _, _, stack, finished = self.debug("update", build, "tbreak square", "run", "backtrace", "finish")
            self.assertRegex(
                stack, rf"#0  square at .*:{LINE['SQUARE']} \(inlined\)\n#1  update at .*:{LINE['LOOP']}\n"
            )
            self.assertRegex(stack, rf"launched by main at .*:{LINE['LAUNCH']}\n")
            self.assert_has(finished, "] update at")

    def test_another_thread_at_the_same_place(self) -> None:
        commands = (
            f"break {LINE['STORE']} block 9",
            "run",
            "block 3 thread 200",
            "print i",
            "thread 1",
            "print i",
        )
        outputs = self.debug("million", "-G", *commands, "info warps", "print -lanes i / 16")
        self.assertEqual((outputs[3], outputs[5]), ("i = 968\n", "i = 769\n"))
        self.assertRegex(outputs[6], r"\* 0 .*saxpy at.*\n  1 .*not started")
        self.assertEqual(outputs[7].split(), ["lanes", "0-15:", "48", "lanes", "16-31:", "49"])

    def test_until_leaves_a_loop_and_a_display_follows(self) -> None:
        commands = (
            f"tbreak {LINE['LOOP']} thread 1",
            "run",
            "display k",
            f"until {LINE['LOOP']}",
            "until",
            "until",
        )
        outputs = self.debug("update", "-G", *commands)
        self.assert_at(outputs[3], "LOOP", "1: k = 1\n")
        self.assert_at(outputs[-1], "TILE", "1: k = 3\n")

    def test_a_function_stops_with_its_arguments_in_place(self) -> None:
        outputs = self.debug(
            "update", "-G", "break update", "run", "print p.mass", "cuda thread (5,0,0)", "ptype p"
        )
        self.assertEqual(outputs[2], "p.mass = 0.25\n")
        self.assert_has(outputs[3], "thread (5,0,0)")
        self.assert_has(outputs[4], "type = Particle", "at byte 16: double mass")


class Finishing(Scripted):
    def values(self, outputs: list[str]) -> list[str]:
        return ["".join(re.findall(r"Value returned is (.*)", output)) for output in outputs]

    def returned_by(self, build: str, *functions: str) -> list[str]:
        commands = [each for name in functions for each in (f"tbreak {name} thread 3", "run", "finish")]
        return self.values(self.debug("results", build, *commands)[2::3])

    def fourth_element(self) -> str:
        return self.debug("results", "-lineinfo", "print &arg0[3]")[0].split()[-1]

    def test_types_from_debug_information(self) -> None:
        self.assertEqual(
            self.returned_by("-G", "halved", "is_odd", "span_of", "element", "counted", "times", "clear"),
            [
                "1.5",
                "true",
                "{first = -3, width = 4.5}",
                f"(float *) {self.fourth_element()}",
                "{count = 3}",
                "{count = 15}",
                "",
            ],
        )

    def test_types_from_the_ptx(self) -> None:
        *scalars, span = self.returned_by("-lineinfo", "halved", "is_odd", "element", "clear", "span_of")
        self.assertEqual(scalars, ["1.5", "0x1", self.fourth_element(), ""])
        data = bytes(int(byte, 16) for byte in span.strip("{}").split(", "))
        self.assertEqual(struct.unpack("<h6xd", data), (-3, 4.5))

    def test_an_inlined_function_has_no_value(self) -> None:
        for build in BUILDS:
            finished = self.debug("update", build, "tbreak square", "run", "finish")[-1]
            self.assertNotIn("Value", finished)

    def test_each_level_of_a_recursion(self) -> None:
        commands = "break factorial", "run", "continue 3", "delete", "finish", "up", "finish", "finish"
        self.assertEqual(self.values(self.debug("recurse", "-G", *commands)[4:]), ["1", "", "6", "24"])

    def test_a_watchpoint_on_the_way_leaves_no_value(self) -> None:
        stopped = self.debug("results", "-G", "tbreak exchange", "run", "watch *out", "finish")[-1]
        self.assert_has(stopped, "Watchpoint 2")
        self.assertNotIn("Value returned", stopped)


class Printing(Scripted):
    def test_variables_by_name(self) -> None:
        expected = {
            "p": "{{id = 42}, at = {x = 2, y = 5}, mass = 0.25, kind = 6, charge = -3, spin = 1.5}",
            "p.id + p.at.y * 2": "52",
            "mode": "Mode::Twice",
            "history": "{9, 16, 25}",
            "k": "3",  # its block has ended
            "tile[0][1]@2": "{15, 33}",
            "gains": "{1, 0.5}",
            "&out[2] - out": "2",
            "n > 5 ? 0 : in:f32[n]": "3",
            "(int) p.spin + (float) n / 2": "2.5",
            "/x ((const unsigned *) in)[1]": "0x3f800000",
            "/x weighed": "0x46062900",  # 8586.25
            "threadIdx": "{x = 3, y = 0, z = 0}",
        }
        start = f"break {LINE['RESULT']} thread 3", "run"
        outputs = self.debug("update", "-G", *start, *(f"print {text}" for text in expected), "x/3fw in + 4")
        self.assertEqual(
            [output.split(" = ", 1)[1].strip() for output in outputs[2:-1]], list(expected.values())
        )
        self.assertEqual(outputs[-1].split()[1:], ["4", "5", "6"])

    def test_members_captures_and_a_thread_in_the_other_branch(self) -> None:
        commands = (
            f"tbreak {LINE['CAPTURE']}",
            "run",
            "print base",
            "step",
            "print id + by",
            f"tbreak {LINE['ODD']}",
        )
        outputs = self.debug(
            "branches", "-G", *commands, "run", "thread 2", f"list {LINE['ODD']},{LINE['ODD']}"
        )
        self.assertEqual((outputs[2], outputs[4]), ("base = {id = 7}\n", "id + by = 8\n"))
        self.assert_has(outputs[7], "never comes", "thread (2,0,0)")
        self.assertRegex(outputs[8], r"^. \d+\t.*ODD\n$")

    def test_a_callers_variables(self) -> None:
        commands = f"break {LINE['RETURN']}", "run", "info args", "info locals", "up", "print n"
        outputs = self.debug("update", "-G", *commands)
        self.assertEqual((outputs[3], outputs[5]), ("product = 8586\n", "n = 3\n"))
        self.assert_has(outputs[2], "value = 4293", "mass = 0.25")

    def test_an_optimised_build_keeps_dead_values(self) -> None:
        commands = "watch arg1[300]", "run", "info values", "why arg1[300]", "disassemble", "list"
        _, _, values, why, code, source = self.debug("million", "-lineinfo", *commands)
        for marker, value in ("INDEX", 300), ("SCALE", 600), ("STORE", 607):
            self.assertRegex(values, rf"{LINE[marker]}  {value} ")
        self.assert_has(why, "607", "600", f"subject.cu:{LINE['UPLOAD']}")
        self.assertRegex(code, r"=> +\d+:  st\.global")
        self.assert_has(source, f"> {LINE['STORE']}\t")

    def test_without_line_information(self) -> None:
        _, step, value = self.debug("million", "-O2", "start", "step 3", "print arg2")
        self.assert_has(step, "ld.param")
        self.assertEqual(value, "arg2 = 2\n")

    def test_mistakes(self) -> None:
        mistakes = {
            "step": "No thread is stopped",
            "break 9999": "no device code",
            "break other.cu:1": "No captured kernel",
            "catch fire": "one of nan",
            "print 1 +": "Expected a name",
            "print 1 / 0": "Division by zero",
            "print arg0[1 << 40]": "in no memory",
            "print " + "(" * 4000: "Expected",
            "re": "reverse-continue",
            "delete 7": "no point numbered",
            "echo \x1b[2J": r"\x1b[2J",
        }
        for output, says in zip(
            self.debug("update", "-G", *mistakes, status=1), mistakes.values(), strict=True
        ):
            self.assert_has(output, says)

    def test_json(self) -> None:
        commands = "--ex", "break square", "--ex", "run", "--ex", "print nothing"
        result = ptxemu("debug", captured("update", "-G"), "--batch", "--json", *commands)
        point, stop, mistake = map(json.loads, result.stdout.splitlines())
        self.assertEqual(point, {"version": 1, "command": "break square", "output": ["Breakpoint 1: square"]})
        self.assertEqual(
            stop["location"], {"file": str(SOURCE), "line": LINE["SQUARE"], "function": "square"}
        )
        self.assert_has(mistake["error"], "Nothing is named")

    def test_a_program_and_a_script(self) -> None:
        (WORK / "script").write_bytes(b"\xef\xbb\xbf# a comment\r\nbreak saxpy\r\nrun\r\nprint a\r\n")
        result = ptxemu("debug", "-x", "script", "--batch", "--launch", 1, "--", subject("-G"), "million")
        self.assert_says(result, 0, "launch 1", "a = 3")


class Terminal(Case):
    def until(self, pattern: str) -> str:
        text = ""
        while not re.search(pattern, text):
            self.assertTrue(select.select([self.terminal], [], [], 300)[0], f"no {pattern} in {text!r}")
            text += os.read(self.terminal, 4096).decode()
        return text

    def until_prompt(self, pattern: str = "") -> None:
        self.until(rf"(?s){pattern}.*\(ptxemu\) $")
        # libedit shows the prompt just before it takes the keys over from the terminal.
        deadline = time.monotonic() + 300
        while termios.tcgetattr(self.terminal)[3] & termios.ICANON:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.001)

    def type(self, keys: str, pattern: str) -> None:
        os.write(self.terminal, keys.encode())
        self.until_prompt(pattern)

    def interrupt_after(self, keys: str, echo: str) -> None:
        os.write(self.terminal, keys.encode())
        self.until(echo)
        while not select.select([self.terminal], [], [], 0.3)[0]:
            os.write(self.terminal, b"\x03")

    def test_editing_completion_history_and_interruption(self) -> None:
        capture = captured("forever", "-G")
        process, self.terminal = pty.fork()
        if process == 0:
            os.chdir(WORK)
            os.execve(
                PTXEMU,
                [PTXEMU, "debug", capture],
                os.environ | {"TERM": "xterm", "XDG_STATE_HOME": str(WORK)},
            )
        self.until_prompt()
        self.type("tbr\tfore\t\n", "Breakpoint 1: forever")
        self.type("run\n", r"thread \(0,0,0\)")
        self.type("stepi\n", "=> ")
        self.type("\n", "=> ")  # an empty line repeats it
        self.type("rint 6 * 7\x01p\n", "= 42")
        self.type("\x1b[A\x7f8\n", "= 48")
        self.interrupt_after("half a line", "line")
        self.until_prompt()
        self.type("print 7 * 7\n", "= 49")
        self.type("watch turns if turns == 0\n", "Watchpoint")  # slow, so that Ctrl-C comes before a pause
        self.interrupt_after("continue\n", "continue\r\n")
        self.until_prompt("Interrupted.*FOREVER")
        self.type("print turns > 1\n", "= true")
        os.write(self.terminal, b"\x04")
        self.assertEqual(os.waitpid(process, 0)[1], 0)
        self.assertIn("stepi", (WORK / "ptxemu" / "history").read_text())


main()
