import dataclasses
import json
import os
import sys
from typing import Any, Literal

from ptxemu._command import Error, ask

JOURNAL = "PTXEMU_JOURNAL"


@dataclasses.dataclass(frozen=True)
class Finding:
    kind: str
    severity: Literal["error", "warning"]
    message: str
    file: str | None
    line: int | None
    count: int
    text: str = dataclasses.field(repr=False)
    """As the terminal's report has it."""
    details: dict[str, Any] = dataclasses.field(repr=False, compare=False)
    """As the JSON report has it."""


_latest: tuple[tuple[int, int], list[Finding]] = ((0, 0), [])


def is_running() -> bool:
    """Whether this process is under `ptxemu run`."""
    return JOURNAL in os.environ


def findings() -> list[Finding]:
    """This process's so far. It lets the device finish first, which hides no missing wait."""
    global _latest
    if not is_running():
        raise Error("this process is not under `ptxemu run`")
    if native := sys.modules.get("ptxemu_glue._native"):
        native.settle()
    state = os.getpid(), os.stat(os.environ[JOURNAL]).st_size
    if state != _latest[0]:
        answer = json.loads(ask("findings-so-far", os.getpid()))
        _latest = state, [finding_of(*each) for each in zip(answer["findings"], answer["texts"], strict=True)]
    return list(_latest[1])


def finding_of(details: dict[str, Any], text: str) -> Finding:
    place = details["location"]
    kind, severity, message, count = (details[key] for key in ("kind", "severity", "message", "count"))
    return Finding(kind, severity, message, place.get("file"), place.get("line"), count, text, details)
