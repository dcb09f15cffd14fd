"""The builds of overrun.cu, for the tests in this folder."""

import functools
import json
from pathlib import Path
from typing import Any

from commands import LINK_FLAGS, NVCC, PTXEMU, WORK, Finished, make, ptxemu

SOURCE = Path(__file__).resolve().with_name("overrun.cu")
LIB = PTXEMU.parent.parent / "lib"


@functools.cache
def compiled() -> Path:
    return make("overrun.o", NVCC, "-c", "-arch=sm_90", "-lineinfo", "-g", "-Xcompiler=-fPIC", SOURCE)


@functools.cache
def program(name: str = "overrun", *flags: str) -> Path:
    return make(
        name,
        "g++",
        *LINK_FLAGS,
        compiled(),
        *flags,
        f"-L{NVCC.parent.parent}/lib64",
        f"-L{NVCC.parent.parent}/lib",
        "-lcudart_static",
        "-ldl",
        "-lrt",
        "-lpthread",
    )


@functools.cache
def linked_against_ours() -> Path:
    return make("direct", "g++", *LINK_FLAGS, compiled(), f"-L{LIB}", "-lcudart", f"-Wl,-rpath,{LIB}")


def run(*command: object, options: str = "") -> Finished:
    return ptxemu("run", "--report", "report.json", *options.split(), "--", *command)


def report(name: str = "report.json") -> Any:
    return json.loads((WORK / name).read_text())


def kinds(name: str = "report.json") -> list[str]:
    return [finding["kind"] for finding in report(name)["findings"]]
