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


def sparse_step(x):
    with torch.inference_mode(False):
        table = torch.nn.Embedding.from_pretrained(x.clone(), freeze=False, sparse=True)
        table(torch.tensor([1, 3, 1], device=x.device)).square().sum().backward()
        torch.optim.SparseAdam(table.parameters(), 0.1).step()
        return table.weight.detach()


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
    (lambda x: (x.to_sparse() * x.to_sparse()).to_dense(), tall),
    (lambda x: torch.sparse.mm(x.to_sparse(), x.t()), tall),
    (sparse_step, tall),
    (lambda x: x.to_sparse_csr() @ x.t(), tall),
    (lambda x: x.to_sparse_csr().sin().add_(x.to_sparse_csr()).to_sparse_csc().to_dense(), tall),
    (lambda x: torch.nested.nested_tensor([x, x[:2]]).softmax(-1).to_padded_tensor(0), tall),
]
count = 0
for mode in (contextlib.nullcontext, deterministic, torch.inference_mode, lambda: torch.device("cuda")):
    for function, x in CASES:
        expected = function(x)
        with mode():
            torch.testing.assert_close(function(x.cuda()).cpu(), expected)
        count += 1
print(count, "agree")
