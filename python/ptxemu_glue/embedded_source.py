"""Finds where in a script the CUDA source that it holds in a string was written."""

import hashlib
import linecache
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

SHORTEST_TELLING = 8  # a line such as "}" is found anywhere


def script_files() -> Iterator[str]:
    """The callers' first."""
    yield from (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
    for module in list(sys.modules.values()):
        file = vars(module).get("__file__") if isinstance(module, type(sys)) else None
        if (
            isinstance(file, str)
            and file.endswith(".py")
            and not file.startswith((sys.prefix, sys.base_prefix))
        ):
            yield file


def first_line(code: str, file: str) -> int | None:
    """The string may have been dedented, or had values put in some of its lines."""
    written = linecache.getlines(file)
    lines = [
        (index, text)
        for index, line in enumerate(code.split("\n"))
        if len(text := line.strip()) >= SHORTEST_TELLING
    ]
    starts = [
        {number - index for number, line in enumerate(written, 1) if text in line} for index, text in lines
    ]
    found = [each for each in starts if each]
    agreed = set.intersection(*found) if 2 * len(found) > len(lines) else set()
    return min((start for start in agreed if start > 0), default=None)


def line_directive(code: str, folder: Path) -> str:
    """A source that no script spells out is saved in `folder`, so that findings can quote it."""
    places = ((file, first_line(code, file)) for file in dict.fromkeys(script_files()))
    file, line = next(((file, line) for file, line in places if line is not None), ("", 1))
    if not file:
        saved = folder / f"{hashlib.sha256(code.encode()).hexdigest()[:16]}.cu"
        folder.mkdir(parents=True, exist_ok=True)
        saved.write_text(code)
        file = str(saved)
    quoted = str(Path(file).absolute()).replace("\\", "\\\\").replace('"', '\\"')
    return f'#line {line} "{quoted}"\n'
