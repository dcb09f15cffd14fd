"""Chooses how each CUDA operator is served."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ptxemu_glue import _native
from ptxemu_glue.pytorch import attention, cells, distributions, precision, substitutes
from ptxemu_glue.pytorch.layouts import by_way_of_the_host
from ptxemu_glue.pytorch.operators import Operator

Kernel = Callable[..., Any]
Keys = torch._C.DispatchKey

# Functions of CPU tensors, for where PyTorch's CPU kernel is missing or differs from its CUDA one.
SUBSTITUTES: dict[str, Kernel] = {
    **attention.SUBSTITUTES,
    **cells.SUBSTITUTES,
    **distributions.SUBSTITUTES,
    **substitutes.SUBSTITUTES,
}
# Their lists' tensors have nothing to do with each other.
ZIPPED = ("_fused_adam", "_fused_sgd", "_fused_adagrad", "_amp_foreach")
# On the CPU these are made of other operators, which it has better kernels for.
WHOLE_ON_THE_CPU = ("copy_", "convolution", "_convolution", "convolution_backward")
# These make tensors of other layouts from strided ones.
LEAVING_STRIDED = ("_to_sparse", "_nested_from_padded", "_nested_tensor_from_mask")
QUANTISING = ("quantize_per_", "_make_per_")


def refusal(name: str, reason: str = "PyTorch has no CPU kernel for it") -> Kernel:
    def refuse(*_args: Any, **_kwargs: Any) -> None:
        message = f"the operator aten::{name} is not supported: {reason}"
        _native.report_unsupported(message, "")
        raise NotImplementedError(f"ptxemu: {message}")

    return refuse


def one_by_one(serve: Kernel) -> Kernel:
    def serve_each(*args: Any, **kwargs: Any) -> None:
        for index in range(len(args[0])):
            serve(*(each[index : index + 1] if isinstance(each, list) else each for each in args), **kwargs)

    return serve_each


def copier(operator: Any, serve: Kernel) -> Kernel:
    def copy(target: Tensor, source: Any, *rest: Any) -> Any:
        if not isinstance(source, Tensor):
            return target.fill_(source)
        is_memcpy = (
            target.dtype == source.dtype
            and target.shape == source.shape
            and target.is_contiguous()
            and source.is_contiguous()
            and (target.is_conj(), target.is_neg()) == (source.is_conj(), source.is_neg())
        )
        if is_memcpy or not (target.is_cuda and source.is_cuda):
            return operator._op_dk(Keys.CompositeExplicitAutograd, target, source, *rest)
        return serve(target, source)

    return copy


def equal(one: Tensor, other: Tensor) -> bool:
    """Its answer reaches the host as any copy does."""
    return bool(one.shape == other.shape and (one == other).all().item())


def route(name: str, layout: str) -> Kernel:
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, operator.name())
    if layout == "Quantized" or packet.startswith(QUANTISING):
        return refusal(name, "a quantised tensor cannot be on the device")
    if layout:
        return by_way_of_the_host(operator) if has_kernel(layout + "CPU") else refusal(name)
    if name == "equal":
        return equal
    if packet.startswith(LEAVING_STRIDED) and has_kernel("CPU"):
        return by_way_of_the_host(operator)

    function = SUBSTITUTES.get(name)
    if function is None and not has_kernel("CPU") and name not in WHOLE_ON_THE_CPU:
        for key in (
            Keys.CompositeExplicitAutograd,
            Keys.CompositeExplicitAutogradNonFunctional,
            Keys.CompositeImplicitAutograd,
        ):
            if has_kernel(key):
                return functools.partial(operator._op_dk, key)
        return refusal(name)
    if function is None:
        function = precision.as_on_a_gpu(operator)
        if any(argument.name == "generator" for argument in operator._schema.arguments):
            function = distributions.with_cpu_generator(operator, function)
    serve = Operator(operator, function)
    return (
        copier(operator, serve)
        if name == "copy_"
        else one_by_one(serve)
        if name.startswith(ZIPPED)
        else serve
    )
