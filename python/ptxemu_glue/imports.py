"""Calls a function of the glue when a module has been imported. Every Python loads this, so it imports little."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

ADAPTERS = {
    "torch": "pytorch.start:adapt",
    "torch._inductor.config": "pytorch.compilers:adapt_inductor",
    "torch._inductor.runtime.benchmarking": "pytorch.compilers:adapt_benchmarks",
    "torch.utils.cpp_extension": "pytorch.compilers:adapt_extensions",
    "triton.backends.nvidia.compiler": "for_triton:adapt_compiler",
    "triton.backends.nvidia.driver": "for_triton:adapt_launcher",
    "triton.compiler.compiler": "for_triton:adapt_sources",
    "triton.runtime.autotuner": "for_triton:adapt_autotuner",
    "cupy": "for_cupy:adapt",
    "numba.cuda.codegen": "for_numba:adapt_codegen",
    "numba.cuda.debuginfo": "for_numba:adapt_debug_info",
    "numba.cuda.lowering": "for_numba:adapt_lowering",
    "numba.cuda.dispatcher": "for_numba:adapt_kernels",
}
PREPARERS = {"torch": "host_memory:spare_page_faults"}  # these come before the import


def call(adapter: str, module: ModuleType) -> None:
    home, function = adapter.split(":")
    getattr(__import__(f"{__package__}.{home}", fromlist=[function]), function)(module)


class Watcher:
    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in ADAPTERS:
            return None
        found = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not cls)
        spec = next(filter(None, found), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_adapt(module: ModuleType) -> None:
            is_named = module.__name__ == name  # a loader may serve many
            if is_named and name in PREPARERS:
                call(PREPARERS[name], module)
            execute(module)
            if is_named:
                call(ADAPTERS[name], module)

        spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec


def watch() -> None:
    sys.meta_path.insert(0, Watcher)
