"""Measures each command that explains a run, on small runs and on ones ten times as large, in CPU time."""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from measure import HERE, build

SHAPES = {
    "wide": "100,000 threads",
    "long": "a loop of 5,000 rounds",
    "many": "1,000 launches",
    "sum": "100,000 atomics on one float",
}
SCALES = 1, 10
COMMANDS = {
    "run": "run -- PROGRAM",
    "run --capture": "run --capture capture -- PROGRAM",
    "run --trace": "run --trace trace -- PROGRAM",
    "run --report .html": "run --report page.html -- PROGRAM",
    "replay": "replay capture",
    "trace why, of a trace": "trace why trace nan",
    "trace why, of a capture": "trace why capture nan",
    "debug, to the NaN and back": "debug capture --batch --ex=catch_nan --ex=run --ex=reverse-step",
    "bisect": "bisect capture --until finite",
    "accuracy": "accuracy capture",
}


def measure(command: list[str], folder: Path) -> str:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet) as child:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1):
        raise SystemExit(f"{command} exited with status {child.returncode}")
    return f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss // 1024} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxemu", type=Path)
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--shapes", choices=SHAPES, nargs="+", default=list(SHAPES))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as top:
        program = build(arguments.nvcc, HERE / "interfaces.cu", Path(top))
        for shape in arguments.shapes:
            print(f"\n| {SHAPES[shape]} | as it is | ten times that |\n|---|---|---|")
            folders = [Path(top) / str(scale) for scale in SCALES]
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
            for name, command in COMMANDS.items():
                cells = []
                for scale, folder in zip(SCALES, folders, strict=True):
                    words = [word.replace("_", " ") for word in command.split()]
                    if words[-1] == "PROGRAM":
                        words[-1:] = str(program), shape, str(scale)
                    cells.append(measure([str(arguments.ptxemu.resolve()), *words], folder))
                print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
