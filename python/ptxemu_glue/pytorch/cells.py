"""The fused cells of recurrent layers. A workspace keeps what the backward pass needs."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ptxemu_glue.pytorch.precision import widen


def biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return widen(gates) if bias is None else widen(gates) + bias


def narrowed(like: Tensor, *results: Tensor | None) -> tuple[Tensor | None, ...]:
    return tuple(None if each is None else each.to(like.dtype) for each in results)


def lstm(
    of_input: Tensor,
    of_hidden: Tensor,
    cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor | None, ...]:
    admit, forget, candidate, emit = (biased(of_input, input_bias) + biased(of_hidden, hidden_bias)).chunk(
        4, 1
    )
    admit, forget, candidate, emit = admit.sigmoid(), forget.sigmoid(), candidate.tanh(), emit.sigmoid()
    new_cell = forget * cell + admit * candidate
    return narrowed(cell, emit * new_cell.tanh(), new_cell, torch.cat((admit, forget, candidate, emit), 1))


def lstm_backward(
    of_hidden: Tensor | None,
    of_cell: Tensor | None,
    cell: Tensor,
    new_cell: Tensor,
    workspace: Tensor,
    has_bias: bool,
) -> tuple[Tensor | None, ...]:
    admit, forget, candidate, emit = widen(workspace).chunk(4, 1)
    squashed = widen(new_cell).tanh()
    of_hidden = torch.zeros_like(squashed) if of_hidden is None else of_hidden
    total = biased(of_hidden * emit * (1 - squashed * squashed), of_cell)
    gates = torch.cat(
        (
            total * candidate * admit * (1 - admit),
            total * cell * forget * (1 - forget),
            total * admit * (1 - candidate * candidate),
            of_hidden * squashed * emit * (1 - emit),
        ),
        1,
    )
    return narrowed(cell, gates, total * forget, gates.sum(0) if has_bias else None)


def gru(
    of_input: Tensor,
    of_hidden: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor | None, ...]:
    inputs, hiddens = biased(of_input, input_bias).chunk(3, 1), biased(of_hidden, hidden_bias).chunk(3, 1)
    reset, update = (inputs[0] + hiddens[0]).sigmoid(), (inputs[1] + hiddens[1]).sigmoid()
    new = (inputs[2] + reset * hiddens[2]).tanh()
    return narrowed(
        hidden, new + update * (hidden - new), torch.cat((reset, update, new, hidden, hiddens[2]), 1)
    )


def gru_backward(grad: Tensor, workspace: Tensor, has_bias: bool) -> tuple[Tensor | None, ...]:
    reset, update, new, hidden, before_reset = widen(workspace).chunk(5, 1)
    of_new = grad * (1 - update) * (1 - new * new)
    of_gates = of_new * before_reset * reset * (1 - reset), grad * (hidden - new) * update * (1 - update)
    inputs, hiddens = torch.cat((*of_gates, of_new), 1), torch.cat((*of_gates, of_new * reset), 1)
    biases = (inputs.sum(0), hiddens.sum(0)) if has_bias else (None, None)
    return narrowed(grad, inputs, hiddens, grad * update, *biases)


SUBSTITUTES: dict[str, Callable[..., Any]] = {
    "_thnn_fused_lstm_cell": lstm,
    "_thnn_fused_lstm_cell_backward_impl": lstm_backward,
    "_thnn_fused_gru_cell": gru,
    "_thnn_fused_gru_cell_backward": gru_backward,
}
