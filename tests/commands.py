"""What the tests of ptxemu's commands share. Their arguments begin with ptxemu and nvcc."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

PTXEMU, NVCC = (Path(word).resolve() for word in sys.argv[1:3])
TEMPORARY = tempfile.TemporaryDirectory()
WORK = Path(TEMPORARY.name)
LINK_FLAGS = shlex.split(os.environ.get("LDFLAGS", ""))

Finished = subprocess.CompletedProcess[str]


def execute(*command: object, **variables: str) -> Finished:
    words = [str(word) for word in command]
    environment = os.environ | variables
    return subprocess.run(
        words, capture_output=True, text=True, cwd=WORK, env=environment, timeout=600, check=False
    )


def ptxemu(*words: object) -> Finished:
    return execute(PTXEMU, *words)


def answer(*words: object) -> Any:
    """What a command prints with --json."""
    cut = words.index("--") if "--" in words else len(words)
    result = ptxemu(*words[:cut], "--json", *words[cut:])
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


def without_steps(tree: Any) -> Any:
    """A trace and a capture of one run give the same answers, but for how they number steps."""
    if isinstance(tree, dict):
        return {key: without_steps(value) for key, value in tree.items() if key not in ("step", "steps")}
    return [without_steps(item) for item in tree] if isinstance(tree, list) else tree


def make(name: str, *command: object) -> Path:
    result = execute(*command, "-o", name)
    assert result.returncode == 0, result.stderr
    return WORK / name


def nvcc(source: Path, output: str, *flags: str) -> Path:
    return make(output, NVCC, "-arch=sm_90", "-lineinfo", "-g", "-cudart=shared", *flags, source)


def unless_thread_sanitizer(reason: str) -> Any:
    return unittest.skipIf("TSAN_OPTIONS" in os.environ, f"ThreadSanitizer {reason}")


def marked_lines(source: Path) -> dict[str, int]:
    """The number of each line that ends in a comment such as `// SUM`."""
    lines = enumerate(source.read_text().splitlines(), 1)
    return {text.split()[-1]: n for n, text in lines if "  // " in text and text.split()[-1].isupper()}


def agree(recorded: str, given: str) -> bool:
    """A line "NAME ~TOLERANCE NORM SUM..." agrees within the tolerance times the norm."""
    wanted, got = recorded.split(), given.split()
    if len(wanted) < 3 or not wanted[1].startswith("~") or wanted[:2] != got[:2]:
        return recorded == given
    slack = float(wanted[1][1:]) * float(wanted[2])
    return all(abs(float(a) - float(b)) <= slack for a, b in zip(wanted[2:], got[2:], strict=True))


class Case(unittest.TestCase):
    def assert_says(self, result: Finished, status: int, *texts: str) -> None:
        self.assertEqual(result.returncode, status, result.stderr)
        for text in texts:
            self.assertIn(text, result.stdout + result.stderr)


def main() -> None:
    """Arguments that start with a capital letter choose cases."""
    unittest.main(argv=[sys.argv[0], *(word for word in sys.argv[3:] if word[0].isupper())])
