"""Random floating-point CUDA kernels. A kernel depends only on its seed and its type."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

INPUTS = 6  # these two are kInputs and kOutputs in harness.h
OUTPUTS = 4

# Powers of two, and 1 above all, have rewrites of their own in ptxas.
CONSTANTS = ("0.1", "0.25", "0.3", "0.5", "1.0", "1.5", "1.7", "2.0", "3.0", "3.14159", "4.0", "7.0", "10.0")


@dataclass(frozen=True)
class Dialect:
    """How to spell things for one type."""

    type: str
    literal: str
    less: str
    absolute: str
    sqrt: str
    extremes: tuple[str, ...]
    functions: tuple[str, ...]


def narrow(name: str, convert: str) -> Dialect:
    return Dialect(name, convert, "{} < {}", "__habs({})", "hsqrt({})", ("__hmin", "__hmax"), ("hrcp({})",))


def packed(name: str, convert: str) -> Dialect:
    return Dialect(
        name, convert, "__hblt2({}, {})", "__habs2({})", "h2sqrt({})", ("__hmin2", "__hmax2"), ("h2rcp({})",)
    )


DIALECTS = {
    "float": Dialect(
        "float",
        "{}f",
        "{} < {}",
        "fabsf({})",
        "sqrtf({})",
        ("fminf", "fmaxf"),
        ("rsqrtf(fabsf({}))", "expf({})", "logf(fabsf({}))", "__sinf({})", "floorf({})", "__saturatef({})"),
    ),
    "double": Dialect(
        "double",
        "{}",
        "{} < {}",
        "fabs({})",
        "sqrt({})",
        ("fmin", "fmax"),
        ("rsqrt(fabs({}))", "exp({})", "floor({})"),
    ),
    "half": narrow("__half", "__float2half({}f)"),
    "half2": packed("__half2", "__float2half2_rn({}f)"),
    "bfloat16": narrow("__nv_bfloat16", "__float2bfloat16({}f)"),
    "bfloat162": packed("__nv_bfloat162", "__float2bfloat162_rn({}f)"),
}


class KernelWriter:
    """Writes one kernel. It prefers values that nothing has read yet, so that little of the code is dead."""

    def __init__(self, seed: int, dialect: Dialect) -> None:
        self.random = random.Random(seed)
        self.dialect = dialect
        self.lines: list[str] = []
        self.depth = 0
        self.names = 0
        self.scope: list[str] = []
        self.unread: list[str] = []
        self.products: list[str] = []
        self.counters: list[str] = []

    # Only Random.random() is promised to give the same numbers in every Python version.
    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self.random.random() * len(items))]

    def pick_weighted(self, weights: Mapping[T, int]) -> T:
        return self.pick([item for item, weight in weights.items() for _ in range(weight)])

    def emit(self, line: str) -> None:
        self.lines.append("  " * (self.depth + 1) + line)

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def variable(self) -> str:
        if self.unread and self.chance(0.45):
            name = self.pick(self.unread)
        elif self.products and self.chance(0.4):
            name = self.pick(self.products)
        else:
            name = self.pick(self.scope)
        if name in self.unread:
            self.unread.remove(name)
        return name

    def constant(self) -> str:
        return self.dialect.literal.format(self.pick(CONSTANTS))

    def load(self) -> str:
        if not self.counters:
            return self.variable()
        return f"in[({self.pick(self.counters)} & 3) * kThreads + i]"

    def leaf(self) -> str:
        kinds: dict[Callable[[], str], int] = {
            self.variable: 15,
            self.constant: 2,
            self.load: 2,
            lambda: self.pick(("p", "q")): 1,
        }
        return self.pick_weighted(kinds)()

    def condition(self) -> str:
        if self.chance(0.15):
            return self.pick(("n > 3", "n < 3", "i & 1", "i % 3 == 0"))
        return self.dialect.less.format(self.variable(), self.expression(self.pick((0, 0, 1))))

    def expression(self, depth: int) -> str:
        if depth == 0:
            return self.leaf()
        dialect = self.dialect

        def part() -> str:
            return self.expression(self.pick(range(depth)))

        kinds: dict[Callable[[], str], int] = {
            lambda: f"({part()} * {part()})": 26,
            lambda: f"({part()} + {part()})": 18,
            lambda: f"({part()} - {part()})": 26,
            lambda: f"({part()} / {part()})": 6,
            lambda: f"({part()} / {self.constant()})": 2,
            lambda: f"({self.constant()} / {part()})": 1,
            lambda: f"(-{part()})": 5,
            lambda: dialect.absolute.format(part()): 3,
            lambda: dialect.sqrt.format(dialect.absolute.format(part())): 2,
            lambda: dialect.sqrt.format(part()): 1,
            lambda: f"({self.condition()} ? {part()} : {part()})": 5,
            lambda: f"{self.pick(dialect.extremes)}({part()}, {part()})": 2,
            lambda: self.pick(dialect.functions).format(part()): 2,
        }
        return self.pick_weighted(kinds)()

    def declare(self, value: str) -> str:
        name = self.fresh("v")
        self.emit(f"T {name} = {value};")
        self.scope.append(name)
        self.unread.append(name)
        return name

    def declaration(self) -> None:
        self.declare(self.expression(self.pick((1, 2, 2, 3))))

    def shared_product(self) -> None:
        self.products.append(self.declare(f"{self.variable()} * {self.expression(self.pick((0, 0, 1)))}"))

    def assign(self, targets: Sequence[str]) -> None:
        value = self.expression(self.pick((1, 2, 2, 3)))
        target = self.pick(targets)
        self.emit(f"{target} {self.pick(('=', '+=', '-=', '-='))} {value};")
        if target not in self.unread:
            self.unread.append(target)

    def block(self, opening: str) -> None:
        outer = list(self.scope)
        self.emit(opening + " {")
        self.depth += 1
        for _ in range(self.pick((0, 0, 1, 1, 2))):
            self.statement()
        for _ in range(self.pick((1, 1, 2))):
            self.assign(outer)
        if self.counters and self.chance(0.1):
            self.emit(f"if ({self.condition()}) break;")
        self.depth -= 1
        self.emit("}")
        self.scope = outer
        self.unread = [name for name in self.unread if name in outer]
        self.products = [name for name in self.products if name in outer]

    def branch(self) -> None:
        self.block(f"if ({self.condition()})")
        if self.chance(0.5):
            self.block("else")

    def loop(self) -> None:
        counter = self.fresh("j")
        self.counters.append(counter)
        self.block(
            f"for (int {counter} = 0; {counter} < {self.pick(('n', 'n', '(i & 7)', '3', '6'))}; ++{counter})"
        )
        self.counters.pop()

    def statement(self) -> None:
        nests = self.depth < 2
        kinds: dict[Callable[[], None], int] = {
            self.declaration: 8,
            self.shared_product: 6,
            lambda: self.assign(self.scope): 2,
            self.branch: 3 if nests else 0,
            self.loop: 2 if nests and not self.counters else 0,
        }
        self.pick_weighted(kinds)()

    def write(self, name: str) -> str:
        for index in range(INPUTS):
            self.declare(f"in[{index} * kThreads + i]")
        for _ in range(self.pick(range(3, 10))):
            self.statement()
        for index in range(OUTPUTS):
            share = -(-len(self.unread) // (OUTPUTS - index))
            terms = [self.unread.pop() for _ in range(share)] or [self.expression(2)]
            value = terms[0] + "".join(f" {self.pick('+--*')} {term}" for term in terms[1:])
            self.emit(f"out[{index} * kThreads + i] = {value};")
        element = self.dialect.type
        parameters = f"const {element}* in, {element}* out, {element} p, {element} q, int n"
        head = [f'extern "C" __global__ void {name}({parameters}) {{', f"  using T = {element};"]
        return "\n".join(
            [*head, "  const int i = blockIdx.x * blockDim.x + threadIdx.x;", *self.lines, "}\n"]
        )


def write_program(seeds: range, types: Sequence[str]) -> str:
    """A program with the kernel kSEED for each seed. The types take turns."""
    parts = ['#include "harness.h"\n']
    for seed in seeds:
        parts.append(KernelWriter(seed, DIALECTS[types[seed % len(types)]]).write(f"k{seed}"))
    runs = "".join(f'  harness.run("k{seed}", k{seed});\n' for seed in seeds)
    parts.append(f"int main(int argc, char** argv) {{\n  Harness harness(argc, argv);\n{runs}}}\n")
    return "\n".join(parts)
