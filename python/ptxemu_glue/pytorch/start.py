"""What is done once `import torch` has finished."""

import ctypes
import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch

from ptxemu_glue import _native
from ptxemu_glue.patching import around
from ptxemu_glue.pytorch import layouts, memory

# These launch no kernel.
LEFT_ALONE = """
    empty.memory_format empty_strided _efficientzerotensor resize_ set_ set_.source_Storage set_.source_Tensor
    set_.source_Storage_storage_offset is_set_to as_strided view view_as_complex view_as_real unfold _reshape_alias
    _nested_view_from_buffer _local_scalar_dense record_stream _fused_sdp_choice _use_cudnn_ctc_loss
    _use_cudnn_ctc_loss.Tensor _use_miopen_ctc_loss _use_miopen_ctc_loss.Tensor
""".split()
# These have no CUDA kernel of their own, and would come to kernels without asking the dispatcher, or slowly.
TAKEN_OVER = ["copy_", "convolution", "_convolution"]


def kernel_for(name: str, layout: str = "") -> Callable[..., Any]:
    served: Callable[..., Any] | None = None

    def kernel(*args: Any, **kwargs: Any) -> Any:
        nonlocal served
        if served is None:
            from ptxemu_glue.pytorch.routes import route

            served = route(name, layout)
        try:
            return served(*args, **kwargs)
        except (RuntimeError, IndexError, ValueError) as error:
            # As with a GPU, the traceback ends at the operator's caller.
            error.__traceback__ = None
            raise

    return kernel


def operators_of(key: str) -> set[str]:
    registered = torch._C._dispatch_get_registrations_for_dispatch_key(key)
    return {name.removeprefix("aten::") for name in registered if name.startswith("aten::")}


def serve_operators() -> None:
    # torch.compile must not trace what runs below the dispatcher.
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    frames.set_code_exec_strategy(kernel_for("").__code__, skip)

    library = torch._C._dispatch_library("IMPL", "aten", "", __file__, 0)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(library))  # operators may run until the very end
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is overridden
        for name in operators_of("CUDA").union(TAKEN_OVER).difference(LEFT_ALONE):
            library.impl(name, "CUDA", kernel_for(name), False)
        for layout in layouts.LAYOUTS:
            for name in filter(functools.partial(layouts.may_launch, layout), operators_of(layout + "CUDA")):
                library.impl(name, layout + "CUDA", kernel_for(name, layout), False)


def do_without_cudnn() -> None:
    """Its users, such as the recurrent layers, have other routes."""
    turn = torch._C._set_cudnn_enabled
    turn(False)
    torch._C._set_cudnn_enabled = lambda _: None
    vars(type(torch.backends.cudnn))["enabled"].setter = torch._C._set_cudnn_enabled
    torch._C._set_sdp_use_cudnn(False)

    # torch.compile asks this how a convolution will lay out its result. The CPU's does as cuDNN's.
    @around(torch._C, "_conv_determine_backend_memory_format")
    def layout(_: Any, image: Any, weight: Any, _backend: Any) -> Any:
        formats = {torch._prims_common.suggest_memory_format(each) for each in (image, weight)}
        return next(iter(formats - {torch.contiguous_format}), torch.contiguous_format)


def adapt(_: object) -> None:
    if torch.version.cuda is None:
        return
    if torch.__version__ < (2, 11):
        _native.report_unsupported(f"PyTorch {torch.__version__} is not supported", "install 2.11 or later")
        return
    _native.use_tensors(torch.Tensor.__dlpack_c_exchange_api__)
    _native.follow_autograd(torch._C._autograd._get_sequence_nr, torch._C._current_autograd_node)
    memory.take_over()
    serve_operators()
    do_without_cudnn()
    # The backward pass then has the script's stack, and shares the forward pass's pool of threads.
    torch._C._set_multithreading_enabled(False)
    torch.backends.mha.set_fastpath_enabled(False)  # which needs nested tensors' kernels
    torch._C._cuda_sleep = lambda _: None

    # A graph's operators draw their random numbers as they run.
    @around(torch.cuda.CUDAGraph, "replay")
    def replay(original: Any, graph: Any) -> None:
        original(graph)
        _native.settle()
