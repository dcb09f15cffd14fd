"""Finds the results that depend on unwritten elements, by trying the operator with two values in their place.

So no operator needs a rule, and one that only picks the written elements raises no alarm.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ptxemu_glue.pytorch.draws import rehearsal
from ptxemu_glue.pytorch.values import CPU, map_tensors, signed_like

MOVED, COMPUTED = 1, 2
TELLING = 96.0  # which every format of float has


def fills_for(dtype: Any) -> tuple[float, float]:
    """Integers may be indices."""
    return (torch.nan, TELLING) if dtype.is_floating_point or dtype.is_complex else (0, 1)


def place_of(tensor: Tensor) -> tuple[object, ...]:
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def filled(tensor: Tensor, marks: bytearray, which: int) -> Tensor:
    spanned = tensor.as_strided((len(marks),), (1,)).clone()
    fill = torch.full((1,), fills_for(tensor.dtype)[which], dtype=tensor.dtype, device=CPU)
    spanned.view(torch.uint8).view(len(marks), -1)[torch.frombuffer(marks, dtype=torch.bool)] = fill.view(
        torch.uint8
    )
    return spanned.as_strided(tensor.shape, tensor.stride())


def compare(first: Tensor, second: Tensor) -> Tensor | None:
    if first.shape != second.shape:
        return None
    telling = fills_for(first.dtype)[1]
    if first.element_size() == 1 and first.is_floating_point():
        first, second = first.float(), second.float()
    differs = (first != second) & ~(first.isnan() & second.isnan())
    return differs.to(torch.uint8) * torch.where(second == telling, MOVED, COMPUTED).to(torch.uint8)


def probe(
    run: Callable[[list[Any]], list[Tensor]], values: list[Any], unwritten: list[tuple[Tensor, bytearray]]
) -> Callable[[int, Tensor], Tensor]:
    """`run` takes the arguments, and returns the outputs. The result gives the marks for each of those."""
    known = {place_of(tensor): (tensor, marks) for tensor, marks in unwritten}

    def trial(which: int) -> list[Tensor]:
        def copy(tensor: Tensor) -> Tensor:
            found = known.get(place_of(tensor))
            return signed_like(filled(*found, which), tensor) if found else tensor.clone()

        with rehearsal():
            return run(map_tensors(copy, values))

    try:
        marks = [compare(first, second) for first, second in zip(trial(0), trial(1), strict=True)]
    except (RuntimeError, IndexError, ValueError):  # it has looked at them
        marks = []

    def marks_for(index: int, output: Tensor) -> Tensor:
        if index < len(marks) and (found := marks[index]) is not None and found.shape == output.shape:
            return found
        return torch.full(output.shape, COMPUTED, dtype=torch.uint8, device=CPU)

    return marks_for
