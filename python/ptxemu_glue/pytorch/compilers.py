"""torch.compile, and extensions that PyTorch builds."""

import re
from collections.abc import Callable
from typing import Any

import torch

from ptxemu_glue.patching import around


def adapt_inductor(config: Any) -> None:
    config._config["use_static_cuda_launcher"].default = False  # Triton's launcher names the arguments
    config._config[
        "triton.cudagraph_trees"
    ].default = False  # those need the insides of PyTorch's own allocator
    # What was tuned here must not be taken for a GPU's.
    tag = torch.compiler.config._config["cache_key_tag"]
    tag.env_value_force = f"{torch.compiler.config.cache_key_tag}-ptxemu"


def adapt_benchmarks(benchmarking: Any) -> None:
    # As for Triton's autotuner, each candidate runs once and the first one wins.
    def run_once(_: object, launch: Callable[[], object], *_args: Any, **kwargs: Any) -> float | list[float]:
        launch()
        return [1.0] if kwargs.get("return_mode") == "all" else 1.0

    type(benchmarking.benchmarker).benchmark_gpu = run_once


def adapt_extensions(cpp_extension: Any) -> None:
    @around(cpp_extension, "_get_cuda_arch_flags")
    def with_ptx_and_lines(original: Any, given: list[str] | None = None) -> list[str]:
        flags: list[str] = original(given)
        named = re.findall(r"(?:compute|sm)_((\d+)a?)", " ".join(flags + (given or [])))
        major, minor = torch.cuda.get_device_capability()
        usable = [(int(number), name) for name, number in named if int(number) <= 10 * major + minor]
        ptx = [f"-gencode=arch=compute_{name},code=compute_{name}" for _, name in sorted(usable)[-1:]]
        return list(dict.fromkeys([*flags, *ptx, "-lineinfo"]))
