"""Which elements of an operator's inputs each of its results depends on, as labels like an einsum's.

NaNs and `why` follow these. Without labels everything depends on everything, which is never wrong, only vague.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch

# Takes a tensor's name, its rank, and whether it is an output.
Labels = Callable[[str, int, bool], bytes]
# Takes a function that gives an argument by its name.
Flow = Callable[[Callable[[str], Any]], Labels]

EACH = bytes(range(128, 192))
ELEMENTWISE = """
    copy_ fill_ zero_ masked_fill_ where tril triu native_dropout native_dropout_backward _prelu_kernel complex polar
    floor_divide hardswish hardswish_backward hardtanh_backward hardsigmoid_backward elu_backward gelu_backward
    leaky_relu_backward softplus_backward mish_backward log_sigmoid_forward log_sigmoid_backward gelu leaky_relu
    elu softplus threshold hardtanh hardsigmoid mish _fused_adam _fused_adamw _fused_sgd _fused_adagrad
""".split()
ALONG_DIM = """
    _softmax _log_softmax _softmax_backward_data _log_softmax_backward_data cumsum cumprod _logcumsumexp sort topk
    gather scatter scatter_add scatter_reduce index_select index_add index_copy index_fill cat glu _fft_c2c _fft_r2c
    _fft_c2r
""".split()
REDUCTIONS = (
    "sum mean prod amax amin max min argmax argmin var std var_mean std_mean linalg_vector_norm".split()
)
NORMS = "native_layer_norm native_layer_norm_backward _fused_rms_norm _fused_rms_norm_backward".split()
PRODUCTS = {
    "mm": {"self": b"ik", "mat2": b"kj"},
    "bmm": {"self": b"bik", "mat2": b"bkj"},
    "addmm": {"self": b"ij", "mat1": b"ik", "mat2": b"kj"},
    "baddbmm": {"self": b"bij", "batch1": b"bik", "batch2": b"bkj"},
}


def nothing(_name: str, _rank: int, _is_output: bool) -> bytes:
    return b""


def elementwise(_name: str, _rank: int, _is_output: bool) -> bytes:
    return EACH


@functools.cache
def along(rank: int, dims: tuple[int, ...], reduces: bool) -> Labels:
    mixed = {dim % max(rank, 1) for dim in dims} or set(range(rank))
    whole = bytes(ord("_") if dim in mixed else EACH[dim] for dim in range(rank))
    reduced = whole.replace(b"_", b"") if reduces else b""
    return lambda _, own_rank, is_output: whole if own_rank == rank else reduced if is_output else b""


def flow_of(operator: Any) -> Labels | tuple[Flow]:
    """The labels, or else what makes them from the arguments."""
    schema = operator._schema
    name = schema.name.removeprefix("aten::")
    plain = name.removesuffix("_")
    parameters = [argument.name for argument in schema.arguments]
    if torch.Tag.pointwise in operator.tags or name in ELEMENTWISE or plain in ELEMENTWISE:
        return elementwise
    if plain in PRODUCTS:
        return lambda tensor, _, is_output: b"bij" if is_output else PRODUCTS[plain][tensor]

    def rank(argument: Callable[[str], Any]) -> int:
        first = argument(parameters[0])
        return int((first[0] if isinstance(first, list) else first).dim())

    def along_dim(argument: Callable[[str], Any]) -> Labels:
        dim = argument("dim")
        return along(rank(argument), (dim,) if isinstance(dim, int) else tuple(dim or ()), name in REDUCTIONS)

    if "dim" in parameters and plain in ALONG_DIM + REDUCTIONS:
        return (along_dim,)
    if name in NORMS:
        return (
            lambda argument: along(
                rank(argument), tuple(range(-len(argument("normalized_shape")), 0)), False
            ),
        )
    return nothing
