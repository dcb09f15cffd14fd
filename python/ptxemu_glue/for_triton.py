"""Triton: its cubins carry their PTX, its launches have names, and its autotuner repeats."""

from collections.abc import Callable, Iterator
from typing import Any

from ptxemu_glue import _native
from ptxemu_glue.launches import Name, array_of, launch_with
from ptxemu_glue.patching import around

# The grid, stream, function, two kinds of metadata and two hooks.
BEFORE_ARGUMENTS = 9


def adapt_compiler(compiler: Any) -> None:
    @around(compiler.CUDABackend, "make_cubin")
    def make_cubin(original: Any, self: Any, ptx: str, metadata: Any, *rest: Any) -> bytes:
        return _native.with_ptx(original(self, ptx, metadata, *rest), f"{metadata['name']}.ptx", ptx.encode())

    # So our entries and a GPU's never take each other's place in a cache.
    @around(compiler.CUDABackend, "hash")
    def key(original: Any, self: Any) -> str:
        return f"{original(self)}-ptxemu"


def adapt_sources(compiler: Any) -> None:
    # Triton's key has a kernel's text and line, so a copy of a script would be given the original's path.
    @around(compiler.ASTSource, "hash")
    def key(original: Any, self: Any) -> str:
        return f"{original(self)}-{self.fn.fn.__code__.co_filename}"


def names_of(signature: dict[str, Any], values: tuple[Any, ...]) -> Iterator[Name]:
    parameter: int | None = 0
    for (name, kind), value in zip(signature.items(), values, strict=False):
        if kind == "constexpr":
            continue
        if isinstance(kind, tuple) or kind.startswith(("tensordesc", "nvTma")):
            parameter = None  # it may take any number
        yield name, parameter, array_of(getattr(value, "base", value))
        parameter = None if parameter is None else parameter + 1


def adapt_launcher(driver: Any) -> None:
    @around(driver.CudaLauncher, "__init__")
    def remember(original: Any, self: Any, source: Any, *rest: Any) -> None:
        original(self, source, *rest)
        function = getattr(source, "fn", None)
        self.ptxemu_signature = {str(name): kind for name, kind in source.signature.items()}
        self.ptxemu_is_operator = getattr(function, "__module__", "").startswith("torch.")

    @around(driver.CudaLauncher, "__call__")
    def launch(original: Any, self: Any, *args: Any) -> Any:
        names = list(names_of(self.ptxemu_signature, args[BEFORE_ARGUMENTS:]))
        return launch_with(names, self.ptxemu_is_operator, original, self, *args)


def adapt_autotuner(autotuner: Any) -> None:
    # Our times say nothing of a GPU's. Each configuration runs once, to be checked, and the first one wins.
    def run_once(launch: Callable[[], object], quantiles: tuple[float, ...]) -> list[float]:
        launch()
        return [1.0] * len(quantiles)

    autotuner.Autotuner.do_bench = staticmethod(run_once)
