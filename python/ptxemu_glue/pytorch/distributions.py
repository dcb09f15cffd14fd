"""Random operators that give an H100's numbers for the same seed."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ptxemu_glue.pytorch import draws
from ptxemu_glue.pytorch.substitutes import into
from ptxemu_glue.pytorch.values import CPU

Kernel = Callable[..., Any]
aten = torch.ops.aten

WIDEST_FROM_ONE_WORD = 1 << 28
scratch_generator = torch.Generator(CPU)


def in_memory_order(tensor: Tensor) -> list[int]:
    return sorted(range(tensor.dim()), key=lambda dim: -tensor.stride(dim))


def shaped_like(values: Tensor, tensor: Tensor) -> Tensor:
    """Kernels count a tensor's elements in the order in which they lie."""
    order = in_memory_order(tensor)
    return values.view([tensor.shape[dim] for dim in order]).permute(
        [order.index(dim) for dim in range(len(order))]
    )


def floats(like: Tensor, generator: Any, kind: Any = "uniform", scale: float = 1, shift: float = 0) -> Tensor:
    dtype = torch.float64 if like.dtype == torch.float64 else torch.float32
    return shaped_like(draws.by_grid(like.numel(), dtype, generator, kind, scale, shift), like)


def uniform(like: Tensor, generator: Any, low: float = 0, high: float = 1) -> Tensor:
    if like.is_complex():
        return torch.view_as_complex(uniform(torch.view_as_real(like), generator, low, high))
    ends = torch.tensor([low, high], dtype=like.dtype, device=CPU)
    values = floats(like, generator, "uniform", float(ends[1] - ends[0]), float(ends[0])).to(like.dtype)
    return values.masked_fill_(values == ends[1], ends[0])


def normal(like: Tensor, generator: Any, mean: float = 0, deviation: float = 1) -> Tensor:
    if like.is_complex():
        return torch.view_as_complex(
            normal(torch.view_as_real(like), generator, mean, deviation / math.sqrt(2))
        )
    return floats(like, generator, "normal", deviation, mean)


def log_normal(like: Tensor, generator: Any, mean: float = 1, deviation: float = 2) -> Tensor:
    return normal(like, generator, mean, deviation).exp_()


def exponential(like: Tensor, generator: Any, rate: float = 1) -> Tensor:
    values = floats(like, generator)
    return values.log_().clamp_(max=-torch.finfo(values.dtype).eps / 2).mul_(-1 / rate)


def cauchy(like: Tensor, generator: Any, median: float = 0, sigma: float = 1) -> Tensor:
    values = floats(like, generator)
    edge = torch.finfo(torch.float32).eps if values.dtype == torch.float32 else 0
    return values.clamp_(edge, 1 - edge).sub_(0.5).mul_(math.pi).tan_().mul_(sigma).add_(median)


def geometric(like: Tensor, generator: Any, chance: float) -> Tensor:
    return floats(like, generator).log_().div_(math.log1p(-chance)).ceil_()


def bernoulli(like: Tensor, generator: Any, chance: float = 0.5) -> Tensor:
    return floats(like, generator) < chance


def bernoulli_of_each(target: Tensor, chances: Tensor, generator: Any = None) -> Tensor:
    if not ((chances >= 0) & (chances <= 1)).all():
        raise RuntimeError("bernoulli needs probabilities from 0 to 1")
    values = (
        draws.four_each(target.numel(), draws.advance(generator, 10)) if target.numel() else target.flatten()
    )
    return target.copy_(
        shaped_like(values, target)
        <= chances.to(torch.float64 if target.dtype == torch.float64 else torch.float32)
    )


def integers(like: Tensor, generator: Any, span: int, least: int, are_long: bool) -> Tensor:
    kind: Any = "longs" if are_long else "words"
    return shaped_like(draws.by_grid(like.numel(), torch.int64, generator, kind, span, least), like)


def largest_whole(dtype: Any) -> int:
    return (
        1
        if dtype == torch.bool
        else round(2 / torch.finfo(dtype).eps)
        if dtype.is_floating_point
        else torch.iinfo(dtype).max
    )


def any_integers(like: Tensor, generator: Any) -> Tensor:
    return integers(like, generator, largest_whole(like.dtype) + 1, 0, like.element_size() == 8)


def integers_between(like: Tensor, generator: Any, least: int, end: int | None) -> Tensor:
    span = (largest_whole(like.dtype) + 1 if end is None else end) - least
    return integers(like, generator, span, least, span >= WIDEST_FROM_ONE_WORD)


def filling(name: str, values: Kernel) -> Kernel:
    def fill(target: Tensor, *args: Any, generator: Any = None) -> Tensor:
        # The CPU's kernel checks the arguments.
        getattr(aten, name)(
            target.new_empty(1, dtype=torch.complex64 if target.dtype == torch.complex32 else None),
            *args,
            generator=scratch_generator,
        )
        return target.copy_(values(target, generator, *args))

    return fill


def normal_of_each(
    mean: Any, deviation: Any = 1.0, generator: Any = None, out: Tensor | None = None
) -> Tensor:
    like = aten.normal(mean, deviation, generator=scratch_generator)
    is_one = not isinstance(deviation, Tensor)
    like.copy_(normal(like, generator, 0, deviation if is_one else 1))
    return into(out, (like if is_one else like.mul_(deviation)).add_(mean))


def dropout(x: Tensor, chance: float, trains: bool | None) -> tuple[Tensor, Tensor]:
    if trains is False or chance == 1:
        return torch.zeros_like(x) if trains is not False else x.clone(), torch.full_like(
            x, trains is False, dtype=torch.bool
        )
    is_dense = x.permute(in_memory_order(x)).is_contiguous()
    vector = 16 // x.element_size() if is_dense else 1
    while x.numel() % vector or x.data_ptr() % (vector * x.element_size()):
        vector //= 2
    values = draws.by_grid(x.numel(), torch.float32, None, "uniform", vector=vector)
    kept = (shaped_like(values, x) if vector > 1 else values.view(x.shape)) < 1 - chance
    scale = (
        1 / (1 - chance)
        if x.dtype == torch.float64
        else 1 / float(torch.tensor(1 - chance, dtype=torch.float32, device=CPU))
    )
    return (x * kept).mul_(scale), kept


def multinomial(
    weights: Tensor, count: int, replaces: bool = False, generator: Any = None, out: Tensor | None = None
) -> Tensor:
    if replaces and count > 1:
        return into(out, aten.multinomial(weights, count, True, generator=cpu_generator(generator)))
    aten.multinomial(weights, count, replaces, generator=scratch_generator)  # which checks the weights
    race = weights / exponential(weights, generator).to(weights.dtype)
    return into(out, race.argmax(-1, keepdim=True) if count == 1 else race.topk(count).indices)


def permutation(count: int, out: Tensor, generator: Any = None) -> Tensor:
    """Sorts by random keys, just wide enough that few are equal, and shuffles those that are."""
    aten.randperm(min(count, 0))
    if count == 0:
        return out.resize_(0)
    bits = min(63, math.ceil(math.log2(count - (6 * count * count + 1) / (12 * math.log(0.9)))))
    half = 1 << (31 if bits <= 32 else 63)
    keys = integers_between(torch.empty(count, device=CPU), generator, -half, half - 1) & ((1 << bits) - 1)
    keys, order = keys.sort(stable=True)
    state = draws.advance(generator, count)
    sizes = keys.unique_consecutive(return_counts=True)[1]
    for first, size in zip(
        (sizes.cumsum(0) - sizes)[sizes > 1].tolist(), sizes[sizes > 1].tolist(), strict=True
    ):
        for step, last in enumerate(range(size - 1, 0, -1)):
            word = draws.four_each(4, (state[0], state[1] + step), first, "words")[step % 4]
            pair = [first + last, first + int(word) % (last + 1)]
            order[pair] = order[pair[::-1]]
    return into(out, order)


def cpu_generator(generator: Any) -> Any:
    return torch.Generator(CPU).manual_seed(hash(draws.advance(generator, 4)))


def with_cpu_generator(operator: Any, function: Kernel) -> Kernel:
    """For the rarer distributions, whose numbers repeat but are not a GPU's."""
    index, declared = next(
        (index, each) for index, each in enumerate(operator._schema.arguments) if each.name == "generator"
    )

    def seeded(*args: Any, generator: Any = None, **kwargs: Any) -> Any:
        if not declared.kwarg_only and len(args) > index:
            args, generator = args[:index], args[index]
        return function(*args, generator=cpu_generator(generator), **kwargs)

    return seeded


FILLINGS: dict[str, Kernel] = {
    "uniform_": uniform,
    "normal_": normal,
    "log_normal_": log_normal,
    "exponential_": exponential,
    "cauchy_": cauchy,
    "geometric_": geometric,
    "bernoulli_.float": bernoulli,
    "random_": any_integers,
    "random_.from": integers_between,
    "random_.to": lambda like, generator, end: integers_between(like, generator, 0, end),
}
SUBSTITUTES: dict[str, Kernel] = {
    **{name: filling(name.partition(".")[0], values) for name, values in FILLINGS.items()},
    **{
        f"normal.{kinds}{out}": normal_of_each
        for kinds in ("Tensor_Tensor", "Tensor_float", "float_Tensor")
        for out in ("", "_out")
    },
    "bernoulli_.Tensor": bernoulli_of_each,
    "bernoulli.out": lambda chances, out, generator=None: bernoulli_of_each(
        out.resize_(chances.shape), chances, generator
    ),
    "native_dropout": dropout,
    "multinomial": multinomial,
    "multinomial.out": multinomial,
    "randperm.generator_out": permutation,
}
