"""What is done once `import torch` has finished."""

import ctypes
import warnings
from collections.abc import Callable
from typing import Any

import torch

from ptxemu_glue import _native
from ptxemu_glue.patching import around
from ptxemu_glue.pytorch import memory

# These launch no kernel.
LEFT_ALONE = """
    empty.memory_format empty_strided _efficientzerotensor resize_ set_ set_.source_Storage set_.source_Tensor
    set_.source_Storage_storage_offset is_set_to as_strided view view_as_complex view_as_real unfold _reshape_alias
    _nested_view_from_buffer _local_scalar_dense record_stream _fused_sdp_choice _use_cudnn_ctc_loss
    _use_cudnn_ctc_loss.Tensor _use_miopen_ctc_loss _use_miopen_ctc_loss.Tensor
""".split()
# These have no CUDA kernel of their own, and would come to kernels without asking the dispatcher, or slowly.
TAKEN_OVER = ["copy_", "convolution", "_convolution"]
# For tensors in COO form, these have kernels of their own. The other operators are made of dense ones.
SPARSE = """
    _coalesce add.Tensor add_.Tensor add.out mul.Tensor mul_.Tensor mul.out addmm addmm_ addmm.out mm mm.out bmm bmm.out
    _sparse_sparse_matmul _sparse_sum_backward _sparse_softmax _sparse_softmax_backward_data _sparse_log_softmax
    _sparse_log_softmax_backward_data hspmm hspmm.out sparse_mask _sparse_mask_projection index_select
""".split()


def kernel_for(name: str, is_sparse: bool = False) -> Callable[..., Any]:
    served: Callable[..., Any] | None = None

    def kernel(*args: Any, **kwargs: Any) -> Any:
        nonlocal served
        if served is None:
            from ptxemu_glue.pytorch.routes import route

            served = route(name, is_sparse)
        try:
            return served(*args, **kwargs)
        except (RuntimeError, IndexError, ValueError) as error:
            # As with a GPU, the traceback ends at the operator's caller.
            error.__traceback__ = None
            raise

    return kernel


def serve_operators() -> None:
    # torch.compile must not trace what runs below the dispatcher.
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    frames.set_code_exec_strategy(kernel_for("").__code__, skip)

    library = torch._C._dispatch_library("IMPL", "aten", "", __file__, 0)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(library))  # operators may run until the very end
    registered = torch._C._dispatch_get_registrations_for_dispatch_key("CUDA")
    names = {name.removeprefix("aten::") for name in registered if name.startswith("aten::")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is overridden
        for name in names.union(TAKEN_OVER).difference(LEFT_ALONE):
            library.impl(name, "CUDA", kernel_for(name), False)
        for name in SPARSE:
            library.impl(name, "SparseCUDA", kernel_for(name, True), False)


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
