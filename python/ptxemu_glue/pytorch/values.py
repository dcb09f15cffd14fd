"""An operator's arguments and results: tensors, lists of them, and other things."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

CPU = torch.device("cpu")
CUDA = torch.device("cuda", 0)

is_deterministic = torch._C._get_deterministic_algorithms


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from tensors_in(item)


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, dict):
        return {name: map_tensors(function, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        items = [map_tensors(function, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def laid_out_like(tensor: Tensor, device: Any) -> Tensor:
    shape, strides = tensor.shape, tensor.stride()
    if not is_deterministic():
        return torch.empty_strided(shape, strides, dtype=tensor.dtype, device=device)
    # Then that would fill it with NaNs, though it may hold a result already.
    size = torch.empty_strided(shape, strides, dtype=tensor.dtype, device="meta").untyped_storage().nbytes()
    storage = torch.UntypedStorage(size, device=device)
    return torch.empty(0, dtype=tensor.dtype, device=device).set_(storage, 0, shape, strides)


def signed_like(plain: Tensor, tensor: Tensor) -> Tensor:
    """A few operators are given tensors that are conjugated or negated only by a flag."""
    plain = plain.conj() if tensor.is_conj() else plain
    return plain._neg_view() if tensor.is_neg() else plain
