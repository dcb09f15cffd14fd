"""Seeded random numbers, and how far each operator moves its generator."""

import torch
from show import show, show_bits
from torch.nn.functional import dropout

torch.set_default_device("cuda")
generator = torch.cuda.default_generators[0] if torch.ones(1).is_cuda else None
FLOATS = torch.float32, torch.float64, torch.float16, torch.bfloat16
SIZES = 1, 1001, 1002, 1004, 2_400_000  # the last needs several rounds of the whole grid


def exact(name, tensor):
    show_bits(f"{name}-offset-{generator.get_offset()}", tensor)


def close(name, tensor, tolerance=1e-6):
    show(
        f"{name}-offset-{generator.get_offset()}", max(tolerance, 1e-4 * (tensor.element_size() == 2)), tensor
    )


torch.manual_seed(2**63 + 5)
for dtype in FLOATS:
    for size in SIZES:
        exact(f"rand-{dtype}-{size}", torch.rand(size, dtype=dtype))
        close(f"randn-{dtype}-{size}", torch.randn(size, dtype=dtype))
        exact(f"dropout-{dtype}-{size}", dropout(torch.full((size,), 1.7, dtype=dtype), 0.3))
        exact(f"bernoulli-{dtype}-{size}", torch.empty(size, dtype=dtype).bernoulli_(0.3))
        exact(f"bernoulli-each-{dtype}-{size}", torch.bernoulli(torch.rand(size, dtype=dtype)))
    table = torch.ones(60, 52, dtype=dtype)
    for name, view in {
        "transposed": table.T,
        "sliced": table[:, :50],
        "shifted": table.flatten()[2:-6],
    }.items():
        exact(f"dropout-{dtype}-{name}", dropout(view, 0.1))
        exact(f"uniform-{dtype}-{name}", view.uniform_(-0.3, 1.9))
    close(f"normal-{dtype}", table.normal_(3, 0.1))
    close(f"normal-of-each-{dtype}", torch.normal(table, table.abs()))
    close(f"exponential-{dtype}", table.exponential_(2))
    close(f"log-normal-{dtype}", table.log_normal_(0.1, 0.5))
    exact(f"random-{dtype}", table.random_())

for dtype in torch.int64, torch.int32, torch.uint8, torch.bool:
    exact(f"random-{dtype}", torch.empty(999, dtype=dtype).random_())
for low, high in (0, 2), (-7, 50257), (0, 2**28), (-(2**63), 2**63 - 1):
    exact(f"randint-{low}-{high}", torch.randint(low, high, (700_000,)))
for size in 1, 10, 1000, 60_000:
    exact(f"randperm-{size}", torch.randperm(size))
exact("multinomial", torch.multinomial(torch.rand(30, 500), 1))
exact("multinomial-several", torch.multinomial(torch.rand(30, 500), 4))
close("cauchy", torch.empty(1000).cauchy_().atan(), 1e-5)
close("geometric", torch.empty(1000).geometric_(0.2))
close("complex", torch.view_as_real(torch.randn(1000, dtype=torch.complex64)))
exact("own-generator", torch.rand(100, generator=torch.Generator("cuda").manual_seed(3)))

state = torch.cuda.get_rng_state()
first = torch.rand(10)
torch.cuda.set_rng_state(state)
print("repeats", torch.equal(first, torch.rand(10)))
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    drawn = torch.rand(100) + dropout(torch.ones(100))
for turn in range(2):
    graph.replay()
    exact(f"graph-{turn}", drawn)
