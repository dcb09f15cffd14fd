"""The types of programs.py: integers, and random arrays, structs and unions of them."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

MOST_LEAVES = 6  # in a struct; more would only take longer to compile


@dataclass(frozen=True)
class Integer:
    bits: int
    signed: bool

    def __str__(self) -> str:
        return "bool" if self.bits == 1 else f"{'i' if self.signed else 'u'}{self.bits}"

    @property
    def wrapping(self) -> "Integer":
        """The type to compute in, if an overflow is to be defined."""
        return Integer(max(self.bits, 32), False)

    def literal(self, value: int) -> str:
        value %= 1 << self.bits
        if self.bits == 128:
            return f"{self}(u128({value >> 64:#x}u) << 64 | {value % (1 << 64):#x}u)"
        return f"{self}({value:#x}u)"


BOOL = Integer(1, False)
INTEGERS = [Integer(bits, signed) for bits in (8, 16, 32, 64, 128) for signed in (False, True)]
U8, I8, U16, I16, U32, I32, U64, I64, U128, I128 = INTEGERS


@dataclass(frozen=True)
class Array:
    element: "Type"
    length: int


@dataclass(frozen=True)
class Member:
    name: str
    type: "Type"
    width: int = 0  # of a bit field


@dataclass(frozen=True)
class Record:
    """A struct or a union. A union's first member covers all of its bytes, and has no padding."""

    name: str
    members: tuple[Member, ...]
    is_union: bool = False
    packed: bool = False
    aligned: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def initialized(self) -> tuple[Member, ...]:
        return self.members[:1] if self.is_union else self.members

    def definition(self) -> str:
        attribute = " __attribute__((packed))" if self.packed else " alignas(16)" if self.aligned else ""
        members = "".join(
            f" {declaration(member.type, member.name)}{f' : {member.width}' if member.width else ''};"
            for member in self.members
        )
        return f"{'union' if self.is_union else 'struct'}{attribute} {self} {{{members} }};"


Type = Integer | Array | Record


def declaration(type: Type, name: str) -> str:
    return (
        declaration(type.element, f"{name}[{type.length}]") if isinstance(type, Array) else f"{type} {name}"
    )


def leaves(type: Type, path: str = "") -> Iterator[tuple[str, Integer]]:
    """The integers that make up an object's value, and how to name each."""
    if isinstance(type, Integer):
        yield path, type
    elif isinstance(type, Array):
        for i in range(type.length):
            yield from leaves(type.element, f"{path}[{i}]")
    else:
        for member in type.initialized:
            yield from leaves(member.type, f"{path}.{member.name}")


def count_leaves(type: Type) -> int:
    return sum(1 for _ in leaves(type))


def is_packed(type: Type) -> bool:
    """Whether any part of it is."""
    if isinstance(type, Record):
        return type.packed or any(is_packed(member.type) for member in type.members)
    return isinstance(type, Array) and is_packed(type.element)


class Types:
    """The records of one program."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        # A program that keeps to a few widths has more chains of one width.
        self.integers = rng.sample(INTEGERS, rng.randint(2, 7))
        self.records: list[Record] = []
        for _ in range(rng.randint(0, 2)):
            self.add_union() if rng.random() < 0.4 else self.add_struct()
        self.state = self.add_struct()

    def integer(self) -> Integer:
        return BOOL if self.rng.random() < 0.04 else self.rng.choice(self.integers)

    def passable(self) -> Integer | Record:
        return self.rng.choice(self.records) if self.records and self.rng.random() < 0.3 else self.integer()

    def any(self) -> Type:
        type: Type = self.passable()
        while self.rng.random() < 0.3 and count_leaves(type) <= 3:
            type = Array(type, self.rng.randint(2, 6 // count_leaves(type)))
        return type

    def bit_fields(self, type: Integer, prefix: str) -> list[Member]:
        count = self.rng.randint(1, 3)
        return [Member(f"{prefix}{i}", type, self.rng.randint(1, type.bits)) for i in range(count)]

    def add_struct(self) -> Record:
        packed = self.rng.random() < 0.12
        members: list[Member] = []
        for i in range(self.rng.randint(2, 5)):
            if packed:
                more = [Member(f"m{i}", self.integer())]
            elif self.rng.random() < 0.25:
                more = self.bit_fields(self.rng.choice(INTEGERS[:-2]), f"b{i}")
            else:
                more = [Member(f"m{i}", self.any())]
            if not members or sum(count_leaves(member.type) for member in members + more) <= MOST_LEAVES:
                members += more
        aligned = self.rng.random() < 0.2
        self.records.append(Record(f"S{len(self.records)}", tuple(members), packed=packed, aligned=aligned))
        return self.records[-1]

    def add_union(self) -> None:
        """Any member may be read, whichever was written: GCC and nvcc both define that."""
        whole = self.rng.choice(INTEGERS[2:])
        members = [Member("whole", whole)]
        for i in range(self.rng.randint(1, 3)):
            part = self.rng.choice([each for each in INTEGERS if each.bits < whole.bits])
            if self.rng.random() < 0.3:
                members += self.bit_fields(part, f"b{i}")
            else:
                members.append(Member(f"m{i}", Array(part, whole.bits // part.bits)))
        self.records.append(Record(f"U{len(self.records)}", tuple(members), is_union=True))
