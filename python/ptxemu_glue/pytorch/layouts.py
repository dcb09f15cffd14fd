"""Tensors that are not plain strided ones. Their operators run on copies on the host."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ptxemu_glue.pytorch.values import map_tensors

# As PyTorch's dispatch keys start.
LAYOUTS = ("Sparse", "SparseCsr", "NestedTensor", "Quantized")
# These only make, copy or take apart such a tensor, with dense operators.
STRUCTURAL = """
    _coalesced_ _nested_tensor_size _nested_tensor_storage_offsets _nested_tensor_strides _sparse_coo_tensor_with_dims
    _sparse_coo_tensor_with_dims_and_tensors _to_copy clone copy_ copy_sparse_to_sparse_ empty empty_like fill_ normal_
    resize_ resize_as_sparse_ sparse_resize_ sparse_resize_and_clear_ zero_ zeros
""".split()


def may_launch(layout: str, name: str) -> bool:
    """Whether PyTorch's own kernel has to be replaced. One that we do not know has."""
    packet, _, overload = name.partition(".")
    schema = torch._C._get_schema("aten::" + packet, overload)
    results = [each for each in schema.returns if "Tensor" in str(each.type)]
    if all(each.alias_info and not each.alias_info.is_write for each in results):
        return False  # a view, or a question
    if layout == "Quantized":
        return True
    inputs = sum("Tensor" in str(each.type) and not each.is_out for each in schema.arguments)
    tags = torch._C._get_operation_overload(schema.name, overload)[2]
    works_on_values = inputs == 1 and torch.Tag.pointwise in tags
    return not works_on_values and packet not in STRUCTURAL


def on_the_host(tensor: Tensor) -> Tensor:
    return (tensor.contiguous() if tensor.is_nested else tensor).cpu()


def by_way_of_the_host(operator: Any) -> Callable[..., Any]:
    def serve(*args: Any, **kwargs: Any) -> Any:
        host_args, host_kwargs = map_tensors(on_the_host, (args, kwargs))
        result = operator(*host_args, **host_kwargs)
        if not operator._schema.is_mutable:
            return map_tensors(Tensor.cuda, result)
        outs = [each.name for each in operator._schema.arguments if each.is_out]
        pairs = [(kwargs[name], host_kwargs[name]) for name in outs] or [(args[0], host_args[0])]
        targets = tuple(assign(target, source.cuda()) for target, source in pairs)
        return targets if len(targets) > 1 else targets[0]

    return serve


def assign(target: Tensor, source: Tensor) -> Tensor:
    if target.layout not in (torch.strided, torch.sparse_coo):
        target.resize_as_sparse_(source)
    elif target.layout == torch.strided and not target.is_nested:
        target.resize_(source.shape)
    return target.copy_(source)
