"""Operators that take unusual routes, in each of PyTorch's global modes."""

import contextlib

import torch


@contextlib.contextmanager
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def product_of_factors(x):
    _, lower, upper = torch.linalg.lu(x, pivot=x.is_cpu)
    return lower @ upper


source = torch.Generator().manual_seed(1)
large, tall = torch.rand(256, 256, generator=source), torch.rand(4, 3, generator=source)
CASES = [
    (lambda x: x.pow(2), large),
    (lambda x: x.t().softmax(0), large),
    (lambda x: torch.add(x, 1, out=x.new_empty(0)), large),
    (lambda x: x[x > 0.5], large),
    (lambda x: x.bfloat16().flatten().argsort(stable=x.is_cpu), large),
    (lambda x: torch.linalg.lstsq(x, x * x, driver="gels").solution, tall),
    (product_of_factors, large[:5, :5] + 5 * torch.eye(5)),
]
count = 0
for mode in (contextlib.nullcontext, deterministic, torch.inference_mode, lambda: torch.device("cuda")):
    for function, x in CASES:
        expected = function(x)
        with mode():
            torch.testing.assert_close(function(x.cuda()).cpu(), expected)
        count += 1
print(count, "agree")
