"""Runs the commands of docs/tutorial.md, and expects the output that it shows. `...` stands for any text."""

import os
import re
import shutil
from pathlib import Path

from commands import NVCC, PTXEMU, WORK, Case, execute, main

ROOT = Path(__file__).resolve().parents[2]


class Tutorial(Case):
    def test_every_command(self) -> None:
        shutil.copytree(ROOT / "examples", WORK / "examples")
        text = (ROOT / "docs/tutorial.md").read_text()
        sessions = "".join(re.findall(r"^```console\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
        steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions, re.MULTILINE)
        self.assertGreater(len(steps), 5)
        path = f"{PTXEMU.parent}:{NVCC.parent}:{os.environ['PATH']}"
        for command, shown in steps:
            printed = execute("sh", "-c", f"{{ {command}; }} 2>&1", PATH=path).stdout
            pattern = ".*".join(re.escape(part) for part in re.split(r"\.\.\.\n?", shown))
            self.assertTrue(re.fullmatch(pattern, printed, re.DOTALL), f"{command}\n{printed}")


if __name__ == "__main__":
    main()
