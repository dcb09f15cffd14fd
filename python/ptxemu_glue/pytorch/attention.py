"""The flash, memory-efficient and cuDNN attentions, all by the plain formula in float32."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from ptxemu_glue.pytorch import draws
from ptxemu_glue.pytorch.precision import widen
from ptxemu_glue.pytorch.values import CPU, laid_out_like, map_tensors

Kernel = Callable[..., Any]
Part = tuple[slice, slice]

MOST_SCORES_AT_ONCE = 1 << 24
META = torch.device("meta")


class Attention:
    def __init__(self, given: dict[str, Any], is_flash: bool, state: tuple[int, int]) -> None:
        self.query = widen(given["query"])
        batch, heads, self.rows, width = self.query.shape
        self.group = heads // max(given["key"].shape[1], 1)
        self.key, self.value = (
            widen(given[name]).repeat_interleave(self.group, 1) for name in ("key", "value")
        )
        self.shape = (batch, heads, self.rows, self.key.shape[2])
        self.bias = None if given.get("attn_bias") is None else given["attn_bias"].expand(self.shape)
        self.scale = width**-0.5 if given["scale"] is None else given["scale"]
        self.dropout = given["dropout_p"]
        self.state = state
        self.hidden = None
        if given["is_causal"]:  # flash attention lines up the last row with the last column
            diagonal = self.shape[3] - self.rows if is_flash else 0
            self.hidden = torch.ones(self.shape[2:], dtype=torch.bool, device=CPU).triu_(diagonal + 1)

    def parts(self) -> Iterator[tuple[Part, Tensor, Tensor, Tensor | None]]:
        """Some heads at a time: their weights, the logarithms of the sums, and dropout's factors."""
        batch, heads, rows, columns = self.shape
        heads_at_once = max(1, MOST_SCORES_AT_ONCE // max(rows * columns, 1))
        batches_at_once = max(1, heads_at_once // max(heads, 1))
        drawn = 0
        for first, head in itertools.product(
            range(0, batch, batches_at_once), range(0, heads, heads_at_once)
        ):
            part = slice(first, first + batches_at_once), slice(head, head + heads_at_once)
            scores = (self.query[part] @ self.key[part].mT).mul_(self.scale)
            if self.bias is not None:
                scores += self.bias[part]
            if self.hidden is not None:
                scores.masked_fill_(self.hidden, -torch.inf)
            most = scores.amax(-1, keepdim=True)
            weights = scores.softmax(-1)
            sums = most - weights.amax(-1, keepdim=True).log()
            if (is_masked := most == -torch.inf).any():  # such a row gives zeros
                weights.masked_fill_(is_masked, 0)
                sums.masked_fill_(is_masked, 0)
            factors = None
            if self.dropout:
                uniform = draws.four_each(scores.numel(), self.state, drawn).view(scores.shape)
                factors = uniform.gt_(self.dropout).div_(max(1 - self.dropout, 1e-30))
                drawn += scores.numel()
            yield part, weights, sums.squeeze(-1), factors

    def forward(self, out: Tensor, log_sums: Tensor) -> None:
        for part, weights, sums, factors in self.parts():
            out[part] = (weights if factors is None else weights.mul_(factors)) @ self.value[part]
            if log_sums.numel():
                log_sums.flatten(2)[part][..., : self.rows] = sums

    def backward(
        self, grad: Tensor, of_query: Tensor, of_key: Tensor, of_value: Tensor, of_bias: Tensor | None = None
    ) -> None:
        grad = widen(grad)
        keys, values = torch.empty_like(self.key), torch.empty_like(self.value)
        for part, weights, _, factors in self.parts():
            values[part] = (weights if factors is None else weights * factors).mT @ grad[part]
            of_weights = grad[part] @ self.value[part].mT
            of_weights = of_weights if factors is None else of_weights.mul_(factors)
            of_scores = torch._softmax_backward_data(of_weights, weights, -1, weights.dtype)
            of_query[part] = (of_scores @ self.key[part]).mul_(self.scale)
            keys[part] = (of_scores.mT @ self.query[part]).mul_(self.scale)
            if of_bias is not None:
                of_bias[part] = of_scores
        for target, repeated in ((of_key, keys), (of_value, values)):
            target.copy_(repeated.unflatten(1, (-1, self.group)).sum(2))


def bind(operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
    """The arguments by name, and zeros for results, laid out as a GPU's are."""
    declared = operator._schema.arguments
    given = {each.name: each.default_value for each in declared} | kwargs
    given.update(zip((each.name for each in declared), args, strict=False))
    shapes = operator(*map_tensors(lambda tensor: laid_out_like(tensor, META), args), **kwargs)
    return given, list(map_tensors(lambda tensor: laid_out_like(tensor, CPU).zero_(), tuple(shapes)))


def forward(name: str, is_flash: bool, seed_at: int) -> Kernel:
    def attend(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
        given, results = bind(getattr(torch.ops.aten, name).default, args, kwargs)
        state = draws.advance(None, 4) if given["dropout_p"] else (0, 0)
        for result, number in zip(results[seed_at:], state, strict=False):
            result.view(torch.int64).fill_(number - (number >> 63 << 64))
        Attention(given, is_flash, state).forward(results[0], results[1])
        return tuple(results)

    return attend


def backward(name: str, is_flash: bool) -> Kernel:
    def differentiate(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
        given, results = bind(getattr(torch.ops.aten, name).default, args, kwargs)
        seed, offset = (
            int(given[each].view(torch.int64).flatten()[0]) for each in ("philox_seed", "philox_offset")
        )
        Attention(given, is_flash, (seed, offset)).backward(args[0], *results)
        return tuple(results)

    return differentiate


SUBSTITUTES: dict[str, Kernel] = {}
for kind, seed_index in (("flash", 6), ("efficient", 2), ("cudnn", 6)):
    whole = f"_scaled_dot_product_{kind}_attention"
    SUBSTITUTES[whole] = forward(whole, kind == "flash", seed_index)
    SUBSTITUTES[f"{whole}_backward"] = backward(f"{whole}_backward", kind == "flash")
