"""A GPU computes with narrow floats in float32. The CPU's kernels may lack them, or be very slow at them."""

import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ptxemu_glue.pytorch.values import map_tensors, tensors_in

Kernel = Callable[..., Any]

WIDER = {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.complex32: torch.complex64}
PRODUCTS = "mm bmm addmm baddbmm addbmm addmv dot vdot _addmm_activation".split()
CONVOLUTIONS = ["convolution", "_convolution", "convolution_backward"]
# A GPU refuses narrow floats here too.
FACTORISATIONS = ("linalg_", "_linalg_", "cholesky", "_cholesky", "geqrf", "ormqr", "triangular_solve")
HAS_FAST_BFLOAT16 = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()

# The argument whose dtype each result has, or None where it stays wide.
NORMS: dict[str, tuple[str | None, ...]] = {
    "native_layer_norm": ("input", None, None),
    "native_layer_norm_backward": ("input", "weight", "bias"),
    "native_batch_norm": ("input", None, None),
    "_native_batch_norm_legit": ("input", None, None),
    "_batch_norm_with_update": ("input", None, None, None),
    "native_batch_norm_backward": ("input", "weight", "weight"),
    "batch_norm_backward": ("input", "weight", "weight"),
}


def widen(tensor: Tensor) -> Tensor:
    return tensor.to(WIDER[tensor.dtype]) if tensor.dtype in WIDER else tensor


def first_narrow(*values: Any) -> Any:
    return next((tensor.dtype for tensor in tensors_in(values) if tensor.dtype in WIDER), None)


def in_float32(
    operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any], like: tuple[str | None, ...] = ()
) -> Any:
    declared = operator._schema.arguments
    wide_args, wide_kwargs = map_tensors(widen, (args, kwargs))
    result = operator(*wide_args, **wide_kwargs)
    given = dict(zip((each.name for each in declared), args, strict=False)) | kwargs
    wide = dict(zip((each.name for each in declared), wide_args, strict=False)) | wide_kwargs
    for each in declared:
        if (each.alias_info and each.alias_info.is_write) or each.name.startswith("running_"):
            for target, source in zip(
                tensors_in(given.get(each.name)), tensors_in(wide.get(each.name)), strict=True
            ):
                if target is not source:
                    target.resize_(source.shape).copy_(source)
    if like:
        models = [given.get(name or "") for name in like]
        return tuple(
            part if part is None or model is None else part.to(model.dtype)
            for part, model in zip(result, models, strict=True)
        )
    narrow = first_narrow(args, *kwargs.values())
    real = torch.float16 if narrow.is_complex else narrow
    return map_tensors(
        lambda part: part.to(
            {torch.float32: real, torch.complex64: torch.complex32}.get(part.dtype, part.dtype)
        ),
        result,
    )


def as_on_a_gpu(operator: Any) -> Kernel:
    name = operator._schema.name.removeprefix("aten::")
    native: Kernel = operator._op

    def always_wide(*args: Any, **kwargs: Any) -> Any:
        if first_narrow(args):
            return in_float32(operator, args, kwargs, NORMS.get(name, ()))
        return native(*args, **kwargs)

    def product(*args: Any, **kwargs: Any) -> Any:
        dtypes = {tensor.dtype for tensor in tensors_in(args)}
        dtype = dtypes.pop()
        if not dtypes and not (dtype.is_floating_point or dtype.is_complex):
            raise NotImplementedError(f'"{name}_cuda" not implemented for {dtype}')
        is_slow = dtype in WIDER and not (dtype == torch.bfloat16 and HAS_FAST_BFLOAT16)
        return in_float32(operator, args, kwargs) if is_slow and not dtypes else native(*args, **kwargs)

    def any_other(*args: Any, **kwargs: Any) -> Any:
        try:
            return native(*args, **kwargs)
        except RuntimeError as error:
            lacks_dtype = re.search(
                "not implemented for|Unsupported dtype|support tensors of type", str(error)
            )
            if not lacks_dtype or not first_narrow(args, *kwargs.values()):
                raise
        return in_float32(operator, args, kwargs)

    if name in NORMS or name.startswith("grid_sampler"):
        return always_wide
    if name.removesuffix("_") in PRODUCTS + CONVOLUTIONS:
        return product
    return native if name.startswith(FACTORISATIONS) else any_other
