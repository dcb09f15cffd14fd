"""CuPy: each array is an allocation of its own, and a raw kernel has the script's lines and its own names."""

import functools
import os
import re
from pathlib import Path
from typing import Any

from ptxemu_glue import _native
from ptxemu_glue.embedded_source import line_directive
from ptxemu_glue.launches import array_of, launch_with
from ptxemu_glue.patching import around

directives: dict[str, str] = {}  # by the sources that the script has given


def note_source(code: str | None) -> None:
    if code is not None and code not in directives:
        cache = Path(os.environ.get("CUPY_CACHE_DIR", "~/.cupy/kernel_cache")).expanduser()
        directives[code] = line_directive(code, cache / "ptxemu-sources")


@functools.cache
def parameters_of(code: str, kernel: str) -> list[str]:
    name = re.escape(kernel.partition("<")[0].rpartition(":")[2])
    declared = re.search(rf"\b{name}\s*\(([^()]*)\)\s*{{", re.sub(r"//.*|/\*[\s\S]*?\*/", "", code))
    return (
        re.findall(r"(\w+)\s*(?:\[\w*\]\s*)*(?:,|$)", re.sub("<[^<>]*>", "", declared[1])) if declared else []
    )


def launch_raw(launch: Any, kernel: Any, grid: Any, block: Any, args: Any, **kwargs: Any) -> None:
    known = parameters_of(kernel.code or "", kernel.name)
    if len(known) != len(args):
        known = [f"arg{index}" for index in range(len(args))]
    names = [(name, index, array_of(args[index])) for index, name in enumerate(known)]
    launch_with(names, False, launch, grid, block, args, **kwargs)


class ModuleKernel:
    """A RawModule makes its kernels in compiled code, so they cannot be of our class."""

    def __init__(self, kernel: Any) -> None:
        vars(self)["kernel"] = kernel

    def __call__(self, grid: Any, block: Any, args: Any, **kwargs: Any) -> None:
        launch_raw(self.kernel, self.kernel, grid, block, args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "kernel"), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.kernel, name, value)


def adapt_raw_kernels(cupy: Any) -> None:
    class RawKernel(cupy.RawKernel):  # type: ignore[misc]
        __module__, __qualname__ = "cupy", "RawKernel"

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            note_source(self.code)

        def __call__(self, grid: Any, block: Any, args: Any, **kwargs: Any) -> None:
            launch_raw(super().__call__, self, grid, block, args, **kwargs)

    class RawModule(cupy.RawModule):  # type: ignore[misc]
        __module__, __qualname__ = "cupy", "RawModule"

        def __init__(self, **kwargs: Any) -> None:
            note_source(kwargs.get("code"))
            super().__init__(**kwargs)

        def get_function(self, name: str) -> ModuleKernel:
            return ModuleKernel(super().get_function(name))

    cupy.RawKernel, cupy.RawModule = RawKernel, RawModule

    @around(cupy.cuda.compiler, "_compile_module_with_cache")
    def compile_module(original: Any, source: str, options: tuple[str, ...] = (), **kwargs: Any) -> Any:
        options = (*options, "-D__PTXEMU_CACHE_KEY__")  # a cubin that was cached without ptxemu has no PTX
        if source in directives:
            source, options = directives[source] + source, (*options, "-lineinfo")
        return original(source, options, **kwargs)


def adapt(cupy: Any) -> None:
    def allocate(size: int, _device: int) -> int:
        try:
            return _native.allocate_for_cupy(size, cupy.cuda.get_current_stream().ptr)
        except RuntimeError as error:
            if "out of memory" not in str(error):
                raise
            raise cupy.cuda.memory.OutOfMemoryError(size, _native.memory_figures(False)[0]) from None

    def free(address: int, _device: int, release: Any = _native.free_for_cupy) -> None:
        release(address)  # bound early, since modules are emptied as Python ends

    cupy.cuda.set_allocator(cupy.cuda.PythonFunctionAllocator(allocate, free).malloc)
    adapt_raw_kernels(cupy)
