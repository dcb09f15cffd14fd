"""Operators, and options of operators, that only PyTorch's CUDA kernels have."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ptxemu_glue.pytorch.precision import as_on_a_gpu, widen

Kernel = Callable[..., Any]
aten = torch.ops.aten


def into(out: Tensor | None, result: Tensor) -> Tensor:
    return result if out is None else out.resize_(result.shape).copy_(result)


def softmax(operator: Any) -> Kernel:
    return lambda x, dim, to_float, out=None: into(out, operator(x.float() if to_float else x, dim, False))


def softmax_backward(operator: Any) -> Kernel:
    return lambda grad, y, dim, dtype: operator(grad, y, dim, grad.dtype).to(dtype)


def product_with_dtype(operator: Any) -> Kernel:
    def product(*args: Any, out: Tensor | None = None, **kwargs: Any) -> Tensor:
        *tensors, dtype = args
        return into(out, operator(*map(widen, tensors), **kwargs).to(dtype))

    return product


def scaled_product(
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    _scale_result: Tensor | None = None,
    dtype: Any = None,
    _fast: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    if any(
        scale.numel() not in (1, count) for scale, count in ((scale_a, a.shape[0]), (scale_b, b.shape[1]))
    ):
        raise NotImplementedError("ptxemu: aten::_scaled_mm is not supported with scales for blocks")
    result = a.float() @ b.float() * scale_a.reshape(-1, 1) * scale_b.reshape(1, -1)
    result = result if bias is None else result + bias
    dtype = dtype or a.dtype
    limit = torch.finfo(dtype).max if dtype.itemsize == 1 else torch.inf  # fp8 saturates
    return into(out, result.clamp(-limit, limit).to(dtype))


def batch_norm(operator: Any) -> Kernel:
    on_the_cpu = as_on_a_gpu(operator)

    def with_statistics(*args: Any) -> tuple[Tensor, Tensor, Tensor]:
        result, mean, inverse = on_the_cpu(*args)
        running_mean, running_var, training, _, epsilon = args[3:]
        if not training:  # the CPU's are empty
            mean, inverse = widen(running_mean).clone(), (widen(running_var) + epsilon).rsqrt()
        return result, mean, inverse

    return with_statistics


def rms_norm(
    x: Tensor, shape: list[int], weight: Tensor | None, epsilon: float | None
) -> tuple[Tensor, Tensor]:
    wide = widen(x)
    mean = (wide * wide).mean(list(range(-len(shape), 0)), keepdim=True)
    inverse = (mean + (torch.finfo(mean.dtype).eps if epsilon is None else epsilon)).rsqrt()
    result = wide * inverse
    return (result if weight is None else result * weight).to(x.dtype).contiguous(), inverse


def rms_norm_backward(
    grad: Tensor, x: Tensor, shape: list[int], inverse: Tensor, weight: Tensor | None, wanted: list[bool]
) -> tuple[Tensor | None, Tensor | None]:
    grad, normal = widen(grad), x * inverse
    scaled = grad if weight is None else grad * weight
    of_x = (scaled - normal * (scaled * normal).mean(list(range(-len(shape), 0)), keepdim=True)) * inverse
    of_weight = None if weight is None else (grad * normal).reshape(-1, *shape).sum(0).to(weight.dtype)
    return of_x.to(x.dtype).contiguous() if wanted[0] else None, of_weight if wanted[1] else None


def lu_factor(
    a: Tensor, pivot: bool = True, check_errors: bool = False, **outs: Tensor
) -> tuple[Tensor, ...]:
    if pivot:
        return tuple(aten.linalg_lu_factor_ex(a, check_errors=check_errors, **outs))
    lu, pivots, info = aten.linalg_lu_factor_ex(a)  # for their layouts
    lu.copy_(a)
    info.zero_()
    for k in range(pivots.shape[-1]):
        pivots[..., k] = k + 1
        corner = lu[..., k, k]
        info.masked_fill_((corner == 0) & (info == 0), k + 1)
        lu[..., k + 1 :, k] /= torch.where(corner == 0, 1, corner)[..., None]
        lu[..., k + 1 :, k + 1 :] -= lu[..., k + 1 :, k, None] * lu[..., None, k, k + 1 :]
    if check_errors:
        aten._linalg_check_errors(info, "torch.linalg.lu_factor_ex", is_matrix=a.dim() == 2)
    return into(outs.get("LU"), lu), into(outs.get("pivots"), pivots), into(outs.get("info"), info)


def lu(a: Tensor, pivot: bool = True, **outs: Tensor) -> tuple[Tensor, ...]:
    parts = aten.lu_unpack(*lu_factor(a, pivot)[:2], True, pivot)
    return tuple(into(outs.get(name), part) for name, part in zip("PLU", parts, strict=True))


def stable_sort(operator: Any) -> Kernel:
    """A GPU's is stable from 33 elements on, whatever was asked for."""
    return lambda *args, stable=None, **kwargs: operator(*args, stable=True, **kwargs)


SUBSTITUTES: dict[str, Kernel] = {
    **{
        f"{name}{kind}": softmax(getattr(aten, name))
        for name in ("_softmax", "_log_softmax")
        for kind in ("", ".out")
    },
    **{
        name: softmax_backward(getattr(aten, name))
        for name in ("_softmax_backward_data", "_log_softmax_backward_data")
    },
    **{
        f"{name}.{kind}": product_with_dtype(getattr(aten, name))
        for name in ("mm", "bmm", "addmm", "baddbmm")
        for kind in ("dtype", "dtype_out")
    },
    "linalg_lu_factor_ex": lu_factor,
    "linalg_lu_factor_ex.out": lu_factor,
    "linalg_lu": lu,
    "linalg_lu.out": lu,
    "sort.stable": stable_sort(aten.sort.stable),
    "sort.values_stable": stable_sort(aten.sort.values_stable),
    "_scaled_mm": scaled_product,
    "_scaled_mm.out": scaled_product,
    "native_batch_norm": batch_norm(aten.native_batch_norm.default),
    "_native_batch_norm_legit": batch_norm(aten._native_batch_norm_legit.default),
    "_fused_rms_norm": rms_norm,
    "_fused_rms_norm_backward": rms_norm_backward,
    "_linalg_svd": lambda *args, driver=None: aten._linalg_svd(*args),
    "_linalg_svd.U": lambda *args, driver=None, **outs: aten._linalg_svd.U(*args, **outs),
}
