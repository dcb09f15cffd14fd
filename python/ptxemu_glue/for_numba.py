"""Numba's CUDA target: its kernels have lines, and their arguments names."""

import threading
from typing import Any

from ptxemu_glue import _native
from ptxemu_glue.launches import Name, launch_with
from ptxemu_glue.patching import around


def place_calls(function: Any) -> None:
    """The linker refuses a call without a line in a function that has lines, and Numba leaves some so."""
    instructions = [instruction for block in function.blocks for instruction in block.instructions]
    place = next((it.metadata["dbg"] for it in instructions if "dbg" in it.metadata), None)
    for instruction in instructions:
        place = instruction.metadata.get("dbg", place)
        if place is not None and instruction.opname == "call" and "dbg" not in instruction.metadata:
            instruction.set_metadata("dbg", place)
            instruction._clear_string_cache()


def adapt_codegen(codegen: Any) -> None:
    @around(codegen.CUDACodeLibrary, "finalize")
    def finalize(original: Any, self: Any) -> None:
        for function in self._module.functions:
            place_calls(function)
        original(self)

    # A cubin that was cached without ptxemu has no PTX.
    @around(codegen.JITCUDACodegen, "magic_tuple")
    def key(original: Any, self: Any) -> tuple[object, ...]:
        return (*original(self), "ptxemu")


def adapt_lowering(lowering: Any) -> None:
    # Numba warns of a function without source, such as a ufunc's kernel, though only we have asked for lines.
    @around(lowering, "get_func_def_lineno")
    def line_of(original: Any, function: Any) -> Any:
        return original(function) or function.__code__.co_firstlineno


def adapt_debug_info(debuginfo: Any) -> None:
    """Lines must not cost a kernel that compiles without them."""

    # The linker refuses two rules for merging this flag, and NVRTC's modules have another than Numba's.
    @around(debuginfo.DIBuilder, "_set_module_flags")
    def set_flags(original: Any, self: Any) -> None:
        def version_flag(rule: int) -> Any:
            version = self._const_int(self.DEBUG_INFO_VERSION)
            return self.module.add_metadata([self._const_int(rule), "Debug Info Version", version])

        original(self)
        flags = self.module.namedmetadata["llvm.module.flags"].operands
        flags[:] = [flag for flag in flags if flag not in (version_flag(1), version_flag(2))] + [
            version_flag(1)
        ]

    # Numba cannot describe every type of argument.
    @around(debuginfo.CUDADIBuilder, "_di_subroutine_type")
    def describe(original: Any, self: Any, line: int, function: Any, arguments: Any) -> Any:
        return original(self, line, function, arguments if self.emission_kind == "FullDebug" else {})


def name_of(name: str, kind: Any, first: int, values: list[Any]) -> Name:
    """An array is passed as two unused words, its size, item size and address, and then its shape and strides."""
    rank = getattr(kind, "ndim", None)
    if rank is None or len(values) != 5 + 2 * rank or not all(isinstance(value, int) for value in values[3:]):
        return name, first, None
    return name, first + 4, (values[4], str(kind.dtype), values[3], values[5 : 5 + rank], values[5 + rank :])


def adapt_kernels(dispatcher: Any) -> None:
    if not hasattr(dispatcher, "_Kernel"):  # the simulator's
        return
    launching = threading.local()

    @around(dispatcher.CUDADispatcher, "__init__")
    def ask_for_lines(
        original: Any, self: Any, function: Any, targetoptions: Any, *args: Any, **kwargs: Any
    ) -> None:
        original(
            self, function, {**targetoptions, "lineinfo": not targetoptions.get("debug")}, *args, **kwargs
        )

    @around(dispatcher._Kernel, "launch")
    def launch(original: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
        code = getattr(getattr(self, "py_func", None), "__code__", None)  # one from the cache has lost it
        launching.unnamed, launching.names = list(code.co_varnames[: code.co_argcount]) if code else [], []
        return launch_with([], False, original, self, *args, **kwargs)

    # Only here is it known where a host array has been copied to.
    @around(dispatcher._Kernel, "_prepare_args")
    def prepare(
        original: Any, self: Any, kind: Any, value: Any, stream: Any, after: Any, values: list[Any]
    ) -> None:
        unnamed, launching.unnamed = getattr(launching, "unnamed", []), []  # it calls itself for a tuple
        first = len(values)
        original(self, kind, value, stream, after, values)
        if unnamed:
            launching.unnamed = unnamed[1:]
            launching.names.append(name_of(unnamed[0], kind, first, values[first:]))
            _native.name_arguments(launching.names)
