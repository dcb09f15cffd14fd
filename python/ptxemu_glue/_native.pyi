from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

_T = TypeVar("_T")
_Tensor: TypeAlias = Any
_Array: TypeAlias = tuple[int, str, int, Sequence[int], Sequence[int]]

def with_ptx(cubin: bytes, name: str, ptx: bytes, /) -> bytes:
    """The same cubin, with a section that the emulator can run."""

def settle() -> None:
    """Waits for the device. The checks do not take that for a wait of the program's."""

def report_unsupported(message: str, hint: str, /) -> None: ...
def name_arguments(
    names: Sequence[tuple[str, int | None, _Array | None]] | None, is_operator: bool = ..., /
) -> None:
    """Describes this thread's launches, until it is called with None.

    Each argument has a name, the index of its parameter, and an address, dtype, item size, shape and byte strides.
    """

def follow_autograd(next_number: Callable[[], int], current_node: Callable[[], Any], /) -> None: ...
def allocator_functions() -> dict[str, int]:
    """The addresses of C functions for PyTorch's pluggable allocator."""

def offer_memory(tensor: _Tensor | None, size: int = ..., /) -> None:
    """This thread's next allocation of that size lives in the CPU tensor's memory."""

def allocate_for_cupy(size: int, stream: int, /) -> int: ...
def free_for_cupy(address: int, /) -> None: ...
def memory_figures(resets_peak: bool, /) -> tuple[int, int, int]:
    """The bytes in arrays, the most that there have been, and the number of arrays."""

def use_tensors(exchange_api: object, /) -> None: ...
def borrow(tensor: _Tensor, /) -> _Tensor:
    """A tensor at the same address, which does not keep the memory."""

def draw(
    flat: _Tensor,
    kind: Literal["uniform", "normal", "words", "longs"],
    grid: tuple[int, int, int, int, int, int],
    scale_or_range: float,
    shift: float,
    /,
) -> None:
    """`grid` is a Grid of draws.cpp. Integers go in an int64 tensor, and a range of 0 is all of theirs."""

def begin_call(name: str, /) -> Call:
    """Returns when the current stream has come to it."""

class Call:
    """Labels are an einsum's: one for each of the last dimensions, and _ for none."""

    def is_captured(self) -> bool: ...
    def lend(self, tensor: _Tensor, name: str, labels: bytes, is_read: bool, /) -> _Tensor:
        """A CPU tensor over the device's own bytes. One that is on the CPU already comes back itself."""

    def unwritten(self) -> list[tuple[_Tensor, bytearray]] | None:
        """The lent inputs that have unwritten elements, each with a mark for every element that it spans."""

    def write(
        self, tensor: _Tensor, name: str, labels: bytes, source: _Tensor, unwritten: _Tensor, /
    ) -> None:
        """Declares an output. `unwritten` has 1 where such an element was moved, and 2 where one was used."""

    def submit(self, body: Callable[[], _T] | None, synchronizes: bool = ..., /) -> _T:
        """Takes the device's turn, to call `body` or else to copy the outputs' sources. Only the first may be repeated."""

    def capture(self, replay: Callable[[Call], object], /) -> None:
        """Adds a node to the graph."""
