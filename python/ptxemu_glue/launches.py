"""Tells the runtime what a kernel's arguments are called."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ptxemu_glue import _native

T = TypeVar("T")
Array = tuple[int, str, int, Sequence[int], Sequence[int]]
Name = tuple[str, int | None, Array | None]


def array_of(value: Any) -> Array | None:
    """Of PyTorch's or CuPy's."""
    if hasattr(value, "untyped_storage"):
        size = value.element_size()
        dtype = str(value.dtype).removeprefix("torch.")
        return value.data_ptr(), dtype, size, value.shape, [stride * size for stride in value.stride()]
    if hasattr(getattr(value, "data", None), "ptr"):
        return value.data.ptr, str(value.dtype), value.itemsize, value.shape, value.strides
    return None


def launch_with(
    names: Sequence[Name], is_operator: bool, launch: Callable[..., T], *args: Any, **kwargs: Any
) -> T:
    _native.name_arguments(names, is_operator)
    try:
        return launch(*args, **kwargs)
    finally:
        _native.name_arguments(None)
