import dataclasses
import json
import os
from typing import TYPE_CHECKING, Any

from ptxemu._command import ask

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Path = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class Buffer:
    """An allocation that a launch used, or the array in one that a script passed to it."""

    name: str | None
    address: int
    size: int
    changed: bool
    _source: tuple[str, int, int] = dataclasses.field(repr=False)
    _array: dict[str, Any] | None = dataclasses.field(repr=False, compare=False)

    def before(self, dtype: "DTypeLike | None" = None) -> "NDArray[Any]":
        """What it held when the launch began. Unless a script gave its dtype and shape, it is flat, and of bytes."""
        return self._read("before", dtype)

    def after(self, dtype: "DTypeLike | None" = None) -> "NDArray[Any]":
        return self._read("after", dtype)

    def _read(self, when: str, dtype: "DTypeLike | None") -> "NDArray[Any]":
        import numpy

        data = bytearray(ask("dump-buffer", *self._source, when))
        array = self._array
        if array is None:
            return numpy.frombuffer(data, dtype or numpy.uint8)
        # NumPy lacks bfloat16 and the eight-bit floats.
        own = array["dtype"] if array["dtype"] in numpy.sctypeDict else f"u{array['element_bytes']}"
        whole: NDArray[Any] = numpy.ndarray(
            array["shape"], own, data, int(array["address"], 16) - self.address, array["strides"]
        )
        if dtype is None and array["dtype"] == "bfloat16":
            return (whole.astype(numpy.uint32) << 16).view(numpy.float32)
        return whole.view(dtype or own)


@dataclasses.dataclass(frozen=True)
class Launch:
    number: int
    kernel: str
    buffers: list[Buffer]
    arrays: dict[str, Buffer]
    """By the names of the kernel's parameters, if a script launched it."""


def read_capture(folder: Path) -> list[Launch]:
    """The launches that `ptxemu run --capture` saved. Their buffers are read when they are asked for."""
    folder = os.path.abspath(folder)
    launches = []
    for launch in json.loads(ask("replay", folder, "--list", "--json"))["launches"]:
        buffers = [
            Buffer(
                each.get("name"),
                int(each["address"], 16),
                each["bytes"],
                each["changed"],
                (folder, launch["launch"], index),
                None,
            )
            for index, each in enumerate(launch["buffers"])
        ]
        arrays = {
            array["name"]: dataclasses.replace(buffer, name=array["name"], _array=array)
            for array in launch.get("arrays", [])
            for buffer in buffers
            if 0 <= int(array["address"], 16) - buffer.address < buffer.size
        }
        launches.append(Launch(launch["launch"], launch["kernel"], buffers, arrays))
    return launches


def read_trace(source: Path, *options: str) -> "NDArray[Any]":
    """The rows of `ptxemu trace export` with these options, as a structured array.

    What a row lacks is -1, an empty string or NaN. `address` and `bits` are unsigned, and 0 there.
    """
    import numpy

    rows = [
        json.loads(line) for line in ask("trace", "export", os.path.abspath(source), *options).splitlines()
    ]
    columns = {}
    for name in rows[0] if rows else ():
        values = [row[name] for row in rows]
        if name in ("address", "bits"):
            columns[name] = numpy.array(
                [int(each, 16) if isinstance(each, str) else each or 0 for each in values], numpy.uint64
            )
        elif name == "value":
            columns[name] = numpy.array([value_of(row) for row in rows], numpy.float64)
        elif name in ("kernel", "file", "opcode", "space", "role", "name", "type", "class"):
            columns[name] = numpy.array([each or "" for each in values])
        else:
            columns[name] = numpy.array([-1 if each is None else each for each in values], numpy.int64)
    types = [(name, column.dtype) for name, column in columns.items()]
    return numpy.rec.fromarrays(list(columns.values()), types) if rows else numpy.empty(0)


def value_of(row: dict[str, Any]) -> float:
    """JSON has no infinities."""
    if row["class"] != "inf":
        return float("nan") if row["value"] is None else float(row["value"])
    digits = row["bits"].removeprefix("0x")
    return float("-inf" if digits[0] >= "8" else "inf")
