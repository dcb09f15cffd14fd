"""Serves one CUDA operator with a function of CPU tensors.

The function is lent the device's own bytes. What it updates in place, it does in the device's turn. Its other results
have no shapes until it has run, so it makes them before that turn, and the turn copies them to the device.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ptxemu_glue import _native
from ptxemu_glue.pytorch.draws import rehearsal
from ptxemu_glue.pytorch.flows import Labels, flow_of
from ptxemu_glue.pytorch.memory import allocate_for
from ptxemu_glue.pytorch.probes import probe
from ptxemu_glue.pytorch.values import CPU, CUDA, laid_out_like, map_tensors, signed_like, tensors_in

# These write all of `self` without reading it.
OVERWRITING = """
    copy_ fill_ zero_ uniform_ normal_ random_ bernoulli_ exponential_ log_normal_ cauchy_ geometric_
""".split()
# These may be on the host, as a single number always may.
FROM_THE_HOST = ("indices", "input_lengths", "target_lengths", "targets")
# Batch normalisation updates these while it trains, though its schemas do not say so.
STATISTICS = ("running_mean", "running_var")

running_node = torch._C._current_autograd_node


class Parameter(NamedTuple):
    name: str
    is_tensor: bool
    is_read: bool
    is_updated: bool
    is_out: bool


class Operator:
    def __init__(self, operator: Any, function: Callable[..., Any]) -> None:
        schema = operator._schema
        self.name: str = schema.name
        short = self.name.removeprefix("aten::")
        self.function = function
        # Python numbers stand for tensors. Where the function refuses them, another overload takes them.
        takes_numbers = torch._C._should_allow_numbers_as_tensors(short)
        self.for_numbers = function if takes_numbers else operator.overloadpacket
        self.flow = flow_of(operator)
        self.arguments = {argument.name: (index, argument) for index, argument in enumerate(schema.arguments)}
        self.parameters = [self.parameter_of(argument, short) for argument in schema.arguments]
        self.by_name = {parameter.name: parameter for parameter in self.parameters}
        self.keeps_statistics = short in ("native_batch_norm", "batch_norm_update_stats")
        self.may_update = self.keeps_statistics or any(each.is_updated for each in self.parameters)
        self.has_shapes_from_data = torch.Tag.dynamic_output_shape in operator.tags
        has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
        self.sees_flags = any(has_kernel(operator.name(), key) for key in ("Conjugate", "Negative"))

        def alias_of(result: Any) -> str | None:
            same = (
                each.name
                for each in schema.arguments
                if each.alias_info
                and result.alias_info
                and each.alias_info.before_set == result.alias_info.before_set
            )
            return next(same, None)

        several = len(schema.returns) > 1
        self.results = [
            (result.name or (f"result{index}" if several else "result"), alias_of(result))
            for index, result in enumerate(schema.returns)
        ]

    @staticmethod
    def parameter_of(argument: Any, operator: str) -> Parameter:
        is_written = argument.alias_info is not None and argument.alias_info.is_write
        is_unread = argument.is_out or (
            is_written
            and (operator in OVERWRITING or operator.endswith("_helper") and operator.startswith("_cum"))
        )
        return Parameter(
            argument.name,
            str(argument.type) == "Tensor",
            not is_unread,
            is_written and not argument.is_out,
            argument.is_out,
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        node = running_node()
        call = _native.begin_call(self.name if node is None else f"{self.name} in {node.name()}")
        invocation = Invocation(self, args, kwargs)
        return invocation.capture(call) if call.is_captured() else invocation.run(call)


class Invocation:
    __slots__ = ("count", "function", "keywords", "labels", "operator", "parameters", "values")

    def __init__(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.operator = operator
        self.function = operator.function
        self.count = len(args)
        self.keywords = kwargs
        self.values = [*args, *kwargs.values()]
        self.parameters = operator.parameters[: self.count]
        if kwargs:
            self.parameters += [operator.by_name[name] for name in kwargs]
        if operator.keeps_statistics and ("training" not in operator.arguments or self.argument("training")):
            self.parameters = [each._replace(is_updated=each.name in STATISTICS) for each in self.parameters]
        flow = operator.flow
        self.labels: Labels = flow[0](self.argument) if isinstance(flow, tuple) else flow

    def argument(self, name: str) -> Any:
        index, declared = self.operator.arguments[name]
        return self.values[index] if index < self.count else self.keywords.get(name, declared.default_value)

    def compute(self, values: list[Any]) -> Any:
        if not self.keywords:
            return self.function(*values)
        return self.function(
            *values[: self.count], **dict(zip(self.keywords, values[self.count :], strict=True))
        )

    def synchronizes(self) -> bool:
        """On a GPU the host waits for the sizes of such results."""
        if self.operator.name == "aten::index":
            return any(index.dtype == torch.bool for index in tensors_in(self.values[1]))
        return self.operator.has_shapes_from_data and self.keywords.get("output_size") is None

    def lend(self, call: _native.Call, parameter: Parameter, name: str, value: Any) -> Any:
        if isinstance(value, Tensor):
            if parameter.is_out and value.is_cuda:
                return laid_out_like(value, CPU)
            rank = value.dim()
            lent = call.lend(value, name, self.labels(parameter.name, rank, False), parameter.is_read)
            if lent is not value:
                return signed_like(lent, value) if self.operator.sees_flags else lent
            if (
                parameter.is_out
                or parameter.is_updated
                or (rank != 0 and parameter.name not in FROM_THE_HOST)
            ):
                raise RuntimeError(
                    "Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu! "
                    f"(when checking argument for argument {name} in method {self.operator.name})"
                )
        elif isinstance(value, float | int | complex):
            if parameter.is_tensor:
                self.function = self.operator.for_numbers
            if isinstance(value, float) and not math.isfinite(value):  # it is not born here
                call.lend(torch.tensor(value, dtype=torch.float64, device=CPU), name, b"", True)
        elif isinstance(value, list):
            if value and not isinstance(value[-1], int):
                return [
                    self.lend(call, parameter, f"{name}[{index}]", item) for index, item in enumerate(value)
                ]
        elif isinstance(value, torch.device):
            return CPU
        return value

    def written(self, values: list[Any], are_outs: bool) -> Iterator[tuple[str, Tensor]]:
        for parameter, value in zip(self.parameters, values, strict=True):
            if parameter.is_out if are_outs else parameter.is_updated:
                for tensor in tensors_in(value):
                    yield parameter.name, tensor

    def fresh(self, result: Any) -> list[tuple[str, Tensor]]:
        results = self.operator.results
        parts = result if len(results) > 1 else (result,)
        return [
            (name, tensor)
            for (name, alias), part in zip(results, parts, strict=False)
            if alias is None
            for tensor in tensors_in(part)
        ]

    def outputs(self, values: list[Any]) -> list[Tensor]:
        fresh = self.fresh(self.compute(values))
        return [tensor for _, tensor in (*self.written(values, False), *self.written(values, True), *fresh)]

    def answer(self, result: Any, targets: Iterator[Tensor]) -> Any:
        results = self.operator.results
        parts = [
            self.argument(alias) if alias else map_tensors(lambda _: next(targets), part)
            for (_, alias), part in zip(results, result if len(results) > 1 else (result,), strict=False)
        ]
        return tuple(parts) if len(parts) > 1 else parts[0] if parts else None

    def resize_outs(self, computed: list[Any]) -> list[tuple[str, Tensor, Tensor]]:
        pairs = zip(self.written(self.values, True), self.written(computed, True), strict=True)
        outs = [(name, target, source) for (name, target), (_, source) in pairs]
        for _, target, source in outs:
            if target.shape != source.shape:
                dense = torch.empty_like(source, device="meta")
                target.resize_(source.shape).as_strided_(source.shape, dense.stride())
        return outs

    def run(self, call: _native.Call, targets: list[Tensor] | None = None) -> Any:
        """A graph has the `targets` that it was captured with."""
        lent = [
            self.lend(call, parameter, parameter.name, value)
            for parameter, value in zip(self.parameters, self.values, strict=True)
        ]
        unwritten = call.unwritten()
        marks_for = probe(self.outputs, lent, unwritten) if unwritten else None
        count = 0

        def write(name: str, target: Tensor, source: Tensor | None) -> None:
            nonlocal count
            call.write(
                target,
                name,
                self.labels(name, target.dim(), True),
                source,
                marks_for and marks_for(count, target),
            )
            count += 1

        for name, target in self.written(self.values, False) if self.operator.may_update else ():
            write(name, target, None)
        updated = count
        result = call.submit(lambda: self.compute(lent)) if updated else self.compute(lent)

        fresh = self.fresh(result)
        if targets is None:
            taken: list[Tensor] = []
            targets = [allocate_for(source, taken) for _, source in fresh]
        copies = self.resize_outs(lent) if self.keywords else []
        copies += [(name, target, source) for (name, source), target in zip(fresh, targets, strict=True)]
        for name, target, source in copies:
            is_alike = source.stride() == target.stride() and not source.is_conj() and not source.is_neg()
            write(name, target, source if is_alike else laid_out_like(target, CPU).copy_(source))
        if copies or not updated:
            call.submit(None, self.operator.has_shapes_from_data and self.synchronizes())
        return self.answer(result, iter(targets))

    def rehearse(self) -> tuple[Any, list[Any]]:
        """Learns the results' shapes without the inputs. Zeros are good indices, and ones good divisors."""

        def attempt(fill: int) -> tuple[Any, list[Any]]:
            def stand_in(tensor: Tensor) -> Tensor:
                made = laid_out_like(tensor, CPU) if tensor.is_cuda else tensor
                if tensor.is_cuda:
                    made.untyped_storage().fill_(fill)
                return made

            values = [
                CPU if isinstance(value, torch.device) else map_tensors(stand_in, value)
                for value in self.values
            ]
            with rehearsal():
                return self.compute(values), values

        try:
            return attempt(0)
        except RuntimeError:
            return attempt(1)

    def capture(self, call: _native.Call) -> Any:
        if self.operator.has_shapes_from_data and self.synchronizes():
            raise RuntimeError(
                f"CUDA error: operation not permitted when stream is capturing ({self.operator.name})"
            )
        if any(
            parameter.is_tensor and not isinstance(value, Tensor)
            for parameter, value in zip(self.parameters, self.values, strict=True)
        ):
            self.function = self.operator.for_numbers
        result: Any = [None] * len(self.operator.results)
        if any(each.is_out for each in self.parameters) or any(
            alias is None for _, alias in self.operator.results
        ):
            result, computed = self.rehearse()
            self.resize_outs(computed)
        targets = [laid_out_like(source, CUDA) for _, source in self.fresh(result)]

        # A graph knows only addresses, and keeps no tensor alive.
        def borrow(tensor: Tensor) -> Tensor:
            return signed_like(_native.borrow(tensor), tensor) if tensor.is_cuda else tensor.clone()

        args, kwargs, borrowed = map_tensors(
            borrow, (tuple(self.values[: self.count]), self.keywords, targets)
        )
        node = Invocation(self.operator, args, kwargs)
        call.capture(lambda turn: node.run(turn, borrowed))
        return self.answer(result, iter(targets))
