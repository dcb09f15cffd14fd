"""The expressions of programs.py. None has a side effect, and each is defined for all values."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from program_types import BOOL, I32, INTEGERS, U32, U64, Array, Integer, Record, Type, Types

T = TypeVar("T")

INPUTS = ("in.uniform", "in.block", "in.thread", "in.a", "in.b", "u128(in.a) << 64 | in.b")


def weighted(rng: random.Random, *choices: tuple[float, Callable[[], T]]) -> T:
    weights, makers = zip(*choices, strict=True)
    maker: Callable[[], T] = rng.choices(makers, weights)[0]
    return maker()


@dataclass(frozen=True)
class Place:
    """An lvalue."""

    text: str
    type: Type
    writable: bool = True
    addressable: bool = True  # false for a bit field, and inside a union or a packed struct
    pointer: str = ""  # the variable that it is reached through, if that may be changed
    depth: int = 0  # of the block that declares it


class Expressions:
    def __init__(self, types: Types) -> None:
        self.rng = types.rng
        self.types = types
        self.places: list[Place] = []  # in scope

    # ---- Lvalues ----

    def index(self, length: int) -> str:
        if self.rng.random() < 0.5:
            return str(self.rng.randrange(length))
        return f"u32({self.integer(self.types.integer(), 0, indexed=False)}) % {length}"

    def part_of(self, place: Place, indexed: bool) -> Place:
        type = place.type
        if isinstance(type, Array):
            index = self.index(type.length) if indexed else self.rng.randrange(type.length)
            return replace(place, text=f"{place.text}[{index}]", type=type.element)
        assert isinstance(type, Record)
        member = self.rng.choice(type.members)
        addressable = place.addressable and not (member.width or type.is_union or type.packed)
        return replace(place, text=f"{place.text}.{member.name}", type=member.type, addressable=addressable)

    def place(self, fits: Callable[[Place], bool], indexed: bool = True) -> Place | None:
        """A variable, or a part of one, if a few tries find one that fits."""
        for _ in range(20 if self.places else 0):
            place = self.rng.choice(self.places)
            while not fits(place) and not isinstance(place.type, Integer):
                place = self.part_of(place, indexed)
            if fits(place):
                return place
        return None

    # ---- Values ----

    def value(self, type: Type, depth: int) -> str:
        """What may follow the = of a declaration."""
        if isinstance(type, Integer):
            return self.integer(type, depth)
        if isinstance(type, Array):
            return "{" + ", ".join(self.value(type.element, 0) for _ in range(type.length)) + "}"
        copies = [self.place(lambda place: place.type == type) for _ in range(2)]
        if copies[0] and copies[1] and self.rng.random() < 0.6:
            choose = self.rng.random() < 0.3
            return (
                f"({self.condition(1)} ? {copies[0].text} : {copies[1].text})" if choose else copies[0].text
            )
        return f"{type}{{{', '.join(self.value(member.type, 0) for member in type.initialized)}}}"

    def number(self, bits: int) -> int:
        rng = self.rng
        return weighted(
            rng,
            (3, lambda: rng.randint(-4, 20)),
            (2, lambda: (1 << rng.randint(0, bits)) - rng.randint(0, 1)),
            (1, lambda: -(1 << rng.randint(0, bits))),
            (1, lambda: 0xFF << 8 * rng.randint(0, bits // 8)),
            (2, lambda: rng.getrandbits(rng.choice((bits, rng.randint(1, bits))))),
        )

    def leaf(self, type: Integer, indexed: bool) -> str:
        place = self.place(lambda place: isinstance(place.type, Integer), indexed)
        if self.rng.random() < 0.12:
            return type.literal(self.number(type.bits))
        return f"{type}({place.text if place and self.rng.random() < 0.85 else self.rng.choice(INPUTS)})"

    def integer(self, type: Integer, depth: int, indexed: bool = True) -> str:
        if depth <= 0:
            return self.leaf(type, indexed)
        if type == BOOL:
            return self.condition(depth - 1)
        rng = self.rng

        def operand(of: Integer = type) -> str:
            return self.integer(of, rng.randint(0, depth - 1))

        def other() -> str:
            return type.literal(self.number(type.bits)) if rng.random() < 0.3 else operand()

        wrapping = type.wrapping
        text = weighted(
            rng,
            (6, lambda: f"{wrapping}({operand()}) {rng.choice('++--*')} {wrapping}({other()})"),
            (4, lambda: f"{operand()} {rng.choice('&|^^')} {other()}"),
            (1, lambda: f"{rng.choice('-~')}{wrapping}({operand()})"),
            (3, lambda: self.shift(type, operand())),
            (2, lambda: self.division(type, operand(), operand())),
            (2, lambda: f"{self.condition(depth - 1)} ? {operand()} : {other()}"),
            (2, lambda: operand(self.types.integer())),
            (2, lambda: self.widened(operand)),
            (3, lambda: self.idiom(type, operand)),
            (0.5, lambda: self.condition(depth - 1)),
        )
        return f"{type}({text})"

    def shift(self, type: Integer, value: str) -> str:
        count: int | str = self.rng.randrange(type.bits)
        if self.rng.random() < 0.5:
            count = f"({self.integer(U32, 0)} & {type.bits - 1})"
        return f"{value} >> {count}" if self.rng.random() < 0.6 else f"{type.wrapping}({value}) << {count}"

    def division(self, type: Integer, dividend: str, divisor: str) -> str:
        constant = self.number(type.bits)
        if self.rng.random() < 0.4 and (constant + 1) % (1 << type.bits) > 1:
            return f"{dividend} {self.rng.choice('/%')} {type.literal(constant)}"
        if self.rng.random() < 0.5:  # or most quotients would be 0 or 1
            divisor = f"{type}({divisor} >> {self.rng.randrange(type.bits)})"
        return f"{self.rng.choice(('quotient', 'remainder_of'))}({dividend}, {divisor})"

    def widened(self, operand: Callable[[Integer], str]) -> str:
        """Arithmetic that has room for its result, so that it may be signed."""
        narrow = self.rng.choice(INTEGERS[:-2])
        wide = Integer(max(2 * narrow.bits, 32), narrow.signed)
        text = f"{wide}({operand(narrow)}) {self.rng.choice('**+-')} {wide}({operand(narrow)})"
        if self.rng.random() < 0.3:
            text += f" + {wide}({operand(narrow)})"
        return f"({text}) >> {self.rng.choice((0, narrow.bits))}"

    def idiom(self, type: Integer, operand: Callable[[Integer], str]) -> str:
        """Patterns for which the compiler has an instruction or a routine."""
        rng = self.rng
        a, b = self.integer(type, 0), self.integer(type, 0)
        bits, wrapping, unsigned = type.bits, type.wrapping, Integer(type.bits, False)
        x, y = f"{wrapping}({unsigned}({a}))", f"{wrapping}({unsigned}({b}))"
        turn = rng.choice((str(rng.randrange(bits)), self.integer(U32, 0)))
        mask = wrapping.literal((1 << rng.randint(1, bits)) - 1 << rng.randrange(bits))
        swapped = " | ".join(f"({x} >> {i} & 255) << {bits - 8 - i}" for i in range(0, bits, 8))
        real, real_bits = rng.choice((("float", U32), ("double", U64)))
        return weighted(
            rng,
            (2, lambda: f"{a} {rng.choice('<>')} {b} ? {a} : {b}"),
            (1, lambda: f"{a} < {b} ? {y} - {x} : {x} - {y}"),
            (type.signed, lambda: f"{a} < 0 ? -{x} : {x}"),
            (2, lambda: f"{x} << ({turn} & {bits - 1}) | {rng.choice((x, y))} >> (-{turn} & {bits - 1})"),
            (2, lambda: f"({x} & {mask}) | ({y} << {rng.randrange(bits)} & ~{mask})"),
            (1, lambda: f"{unsigned}({x} + {y}) < {x}"),
            (bits <= 32, lambda: swapped),
            (2, lambda: f"{rng.choice(('ones', 'leading_zeros', 'first_set'))}({operand(real_bits)})"),
            (1, lambda: f"bits_of<{real_bits}>({real}({operand(type)}))"),
            (0.5, lambda: f"i64({real}({operand(I32)}))"),
        )

    def condition(self, depth: int) -> str:
        rng = self.rng
        type = self.types.integer()
        relation = rng.choice(("<", "<", "<=", ">", ">=", "==", "!="))
        text = weighted(
            rng,
            (5, lambda: f"{self.integer(type, depth)} {relation} {self.integer(type, 0)}"),
            (
                2,
                lambda: f"({self.integer(U32, depth)} & {rng.randint(1, 7)}) {relation} {rng.randint(0, 3)}u",
            ),
            (1, lambda: f"{self.integer(type, depth)} >> {rng.randrange(type.bits)} & 1"),
            (1, lambda: f"in.thread {relation} {rng.randint(0, 40)}"),
            (
                3 * depth,
                lambda: f"{self.condition(depth - 1)} {rng.choice(('&&', '||', '!='))} {self.condition(0)}",
            ),
        )
        return f"bool({text})"
