"""Random integer programs in C++, for the host and the device alike. A program depends only on its seed.

None has undefined behaviour, so the host's result is the only right one. Expressions have no side effects, every
loop is counted, every object is initialised, and a pointer never outlives what it points to.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from program_expressions import Expressions, Place, weighted
from program_types import BOOL, U32, U64, Array, Integer, Record, Type, Types, declaration, is_packed, leaves

MOST_STEPS = 1500  # statements that a call may run, roughly
DEEPEST = 3
BLOCK_SIZES = (1, 1, 7, 32, 32, 40, 64)  # up to kMostThreads in programs.h


@dataclass(frozen=True)
class Parameter:
    type: Integer | Record
    by_pointer: bool


@dataclass
class Function:
    name: str
    result: Integer | Record
    parameters: Sequence[Parameter]
    recursive: bool = False
    steps: int = 0


def fold(value: str) -> str:
    return f"hash = hash * 16777619 + u32({value});"


def digest(type: Type, name: str) -> Iterator[str]:
    for path, leaf in leaves(type, name):
        for shift in range(0, leaf.bits, 32):
            yield fold(f"{leaf}({path}) >> {shift}" if shift else path)


class Body:
    """The statements of one function. What it computes is folded into `hash`, which all functions share."""

    def __init__(self, types: Types, callees: Sequence[Function], function: Function) -> None:
        self.rng = types.rng
        self.types = types
        self.callees = callees
        self.function = function
        self.make = Expressions(types)
        self.lines: list[str] = []
        self.depth = 0
        self.names = 0
        self.trips = 1  # how often the statement at hand may run
        self.exits: list[str] = []  # the jumps that may be taken from it

    def emit(self, *lines: str) -> None:
        self.lines += ["  " * (self.depth + 1) + line for line in lines]
        self.function.steps += self.trips

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def add(self, text: str, type: Type, writable: bool = True, pointer: str = "") -> None:
        self.make.places.append(Place(text, type, writable, pointer=pointer, depth=self.depth))

    @contextmanager
    def block(
        self, opening: str, closing: str = "}", trips: int = 1, exits: Sequence[str] = ()
    ) -> Iterator[None]:
        outside = (len(self.make.places), self.trips, self.exits)
        self.emit(opening)
        self.depth += 1
        self.trips *= trips
        self.exits = [*self.exits, *exits]
        yield
        self.depth -= 1
        count, self.trips, self.exits = outside
        del self.make.places[count:]
        self.emit(closing)

    def statements(self, count: int) -> None:
        """Runs of them end by showing their variables, or the compiler would drop most of the code."""
        known = len(self.make.places)
        for _ in range(count):
            nests = self.depth < DEEPEST and self.function.steps < MOST_STEPS and len(self.lines) < 16
            weighted(
                self.rng,
                (8, self.assign),
                (3, self.declare),
                (1, self.copy),
                (1.5, self.point),
                (1, self.observe),
                (5, self.call),
                (0.5 * self.depth, self.jump),
                (2 * nests, self.branch),
                (2 * nests, self.loop),
                (1 * nests, self.switch),
                (0.4 * nests, self.skip),
            )
        for place in self.make.places[known:]:
            if place.writable and not place.pointer:
                self.emit(*digest(place.type, place.text))

    def few_statements(self) -> None:
        self.statements(self.rng.randint(1, 2))

    # ---- Simple statements ----

    def target(self, fits: Callable[[Place], bool]) -> Place | None:
        return self.make.place(lambda place: place.writable and fits(place))

    def observe(self) -> None:
        self.emit(fold(self.make.integer(U32, 2)))

    def declare(self) -> None:
        type, name = self.types.any(), self.name("v")
        if self.rng.random() < 0.15:
            element = self.rng.choice((U32, *(each for each in self.types.integers if each.bits < 128)))
            numbers = [element.literal(self.make.number(element.bits)) for _ in range(self.rng.randint(2, 9))]
            self.emit(f"static const {element} {name}[] = {{{', '.join(numbers)}}};")
            self.add(name, Array(element, len(numbers)), writable=False)
        else:
            volatile = "volatile " if isinstance(type, Integer) and self.rng.random() < 0.1 else ""
            self.emit(f"{volatile}{declaration(type, name)} = {self.make.value(type, 2)};")
            self.make.places.append(Place(name, type, addressable=not volatile, depth=self.depth))

    def assign(self) -> None:
        place = self.target(lambda place: isinstance(place.type, Integer))
        if not place or not isinstance(place.type, Integer):
            return self.declare()
        operators = ["=", "=", "^=", "|=", "&="]
        if place.type != BOOL and (not place.type.signed or place.type.bits < 32):
            operators += ["+=", "+=", "-="]
        value = self.make.integer(place.type, self.rng.randint(1, 3))
        self.emit(f"{place.text} {self.rng.choice(operators)} {value};")

    def copy(self) -> None:
        place = self.target(lambda place: isinstance(place.type, Record) and place.addressable)
        if not place:
            return self.declare()
        if self.rng.random() < 0.15:
            self.emit(f"memset(&{place.text}, 0, sizeof({place.type}));")
        else:
            name = self.name("t")
            self.emit(f"const {place.type} {name} = {self.make.value(place.type, 1)};")
            self.emit(f"{place.text} = {name};")

    def address(self, type: Type, depth: int) -> str | None:
        """Of an object that lives as long as a block at that depth does."""
        choices = [
            self.target(lambda place: place.type == type and place.addressable and place.depth <= depth)
            for _ in range(2)
        ]
        if not (choices[0] and choices[1]):
            return None
        if self.rng.random() < 0.5:
            return f"&{choices[0].text}"
        return f"{self.make.condition(0)} ? &{choices[0].text} : &{choices[1].text}"

    def point(self) -> None:
        pointers = [place for place in self.make.places if place.pointer]
        if pointers and self.rng.random() < 0.5:
            old = self.rng.choice(pointers)
            self.emit(f"{old.pointer} = {self.address(old.type, old.depth) or old.pointer};")
            return
        kind = self.rng.choice((Integer, Integer, Record))
        place = self.target(lambda place: place.addressable and isinstance(place.type, kind))
        if place:
            name = self.name("p")
            self.emit(f"{place.type}* {name} = {self.address(place.type, self.depth) or '&' + place.text};")
            self.add(f"(*{name})", place.type, pointer=name)

    def argument(self, parameter: Parameter) -> str:
        if not parameter.by_pointer:
            return self.make.value(parameter.type, 1)
        if address := self.address(parameter.type, self.depth):
            return address
        name = self.name("v")
        self.emit(f"{parameter.type} {name} = {self.make.value(parameter.type, 1)};")
        self.add(name, parameter.type)
        return f"&{name}"

    def call_of(self, callee: Function, name: str, levels: str) -> None:
        arguments = ["in", "hash", *([levels] * callee.recursive), *map(self.argument, callee.parameters)]
        result = self.name("v")
        self.emit(f"{callee.result} {result} = {name}({', '.join(arguments)});")
        self.add(result, callee.result)

    def call(self) -> None:
        callees = [each for each in self.callees if each.steps * self.trips < MOST_STEPS]
        if not callees:
            return self.assign()
        callee = self.rng.choice(callees)
        name = callee.name
        # Functions that share their list of parameters have one type.
        if twins := [each for each in callees if each.parameters is callee.parameters and each is not callee]:
            name = self.name("f")
            self.emit(f"auto* volatile {name} = {self.make.condition(0)} ? {callee.name} : {twins[0].name};")
        self.function.steps += callee.steps * self.trips
        self.call_of(callee, name, f"{self.make.integer(U32, 0)} & 3")

    # ---- Control flow ----

    def leave(self) -> str:
        return f"return {self.make.value(self.function.result, 2)};"

    def jump(self) -> None:
        self.emit(
            f"if ({self.make.condition(1)}) {self.rng.choice([*self.exits, *self.exits, self.leave()])}"
        )

    def branch(self) -> None:
        with self.block(f"if ({self.make.condition(self.rng.randint(0, 2))}) {{"):
            self.few_statements()
        if self.rng.random() < 0.5:
            with self.block("else {"):
                self.few_statements()

    def skip(self) -> None:
        label = self.name("label")
        with self.block("{", f"}} {label}:;", exits=[f"goto {label};"] * 2):
            self.few_statements()
            self.jump()
            self.few_statements()

    def loop(self) -> None:
        i, most = self.name("n"), self.rng.choice((2, 3, 5, 8))
        type = self.rng.choice(self.types.integers)
        count = f"{type}({self.make.integer(U32, 0)} % {most + 1})" if self.rng.random() < 0.7 else most
        opening, closing = self.rng.choice(
            (
                (f"for ({type} {i} = 0, {i}_end = {count}; {i} < {i}_end; ++{i}) {{", "}"),
                (f"for ({type} {i} = {count}; {i}-- > 0;) {{", "}"),
                (f"for ({type} {i} = 0; {i} < {3 * most} && {self.make.condition(0)}; {i} += 3) {{", "}"),
                (f"{type} {i} = {count}; do {{", f"}} while (++{i} < {most});"),
            )
        )
        with self.block(opening, closing, most, ["break;", "continue;"]):
            self.add(i, type, writable=False)
            self.few_statements()

    def switch(self) -> None:
        type = self.rng.choice([each for each in (U32, *self.types.integers) if each.bits < 128])
        span = self.rng.choice((4, 8, 12, 100))
        labels = [
            f"case {label}:" for label in self.rng.sample(range(span), min(span, self.rng.randint(2, 9)))
        ]
        if self.rng.random() < 0.7:
            labels[self.rng.randrange(len(labels))] = "default:"
        with self.block(f"switch ({self.make.integer(type, 1)} % {span}) {{", exits=["break;"]):
            for label in labels:
                with self.block(f"{label} {{", self.rng.choice(("} break;", "} break;", "}"))):
                    self.statements(1)


def write_function(types: Types, callees: Sequence[Function], function: Function) -> list[str]:
    body = Body(types, callees, function)
    parameters = ["const Inputs& in", "u32& hash", *(["u32 levels"] * function.recursive)]
    for i, parameter in enumerate(function.parameters):
        parameters.append(f"{parameter.type}{'*' * parameter.by_pointer} a{i}")
        body.add(f"(*a{i})" if parameter.by_pointer else f"a{i}", parameter.type)
    if function.recursive:
        body.emit(f"if (levels == 0) {body.leave()}")
        body.call_of(function, function.name, "levels - 1")
    body.statements(types.rng.randint(1, 3))
    body.emit(body.leave())
    function.steps *= 4 if function.recursive else 1
    inlining = types.rng.choice(("", "__noinline__ "))
    return [f"BOTH {inlining}{function.result} {function.name}({', '.join(parameters)}) {{", *body.lines, "}"]


def write_entry(types: Types, callees: Sequence[Function]) -> list[str]:
    state = types.state
    body = Body(types, callees, Function("run", U64, ()))
    body.add("argument", state, writable=False)
    body.emit("u32 hash = 0;")
    for name in ("global", "shared"):
        if types.rng.random() < 0.5:
            body.emit(f"{name} = {body.make.value(state, 0)};")
        else:
            body.emit(*(f"{path} = {body.make.integer(leaf, 0)};" for path, leaf in leaves(state, name)))
        body.add(name, state)
    # A `return` leaves only the lambda, so that what was computed until then still counts.
    with body.block("const u64 result = [&]() -> u64 {", "}();"):
        body.statements(types.rng.randint(3, 6))
        body.emit(body.leave())
    body.emit(*digest(state, "global"), *digest(state, "shared"), "return result + hash;")
    return [
        f"BOTH u64 run(Inputs in, const {state}& argument, {state}& global, {state}& shared) {{",
        *body.lines,
        "}",
    ]


def choose_parameter(types: Types) -> Parameter:
    """nvcc 13.0 miscompiles a packed struct that is passed or returned by value."""
    type = types.passable()
    return Parameter(type, types.rng.random() < 0.3 or is_packed(type))


def write_program(seed: int) -> tuple[str, str]:
    """Its definitions, and the statement that runs it."""
    rng = random.Random(seed)
    types = Types(rng)
    lines = [f"namespace p{seed} {{", *(record.definition() for record in types.records)]
    functions: list[Function] = []
    for i in range(rng.randint(0, 2)):
        if functions and rng.random() < 0.4:
            twin = functions[-1]
            function = Function(f"g{i}", twin.result, twin.parameters, twin.recursive)
        else:
            parameters = [choose_parameter(types) for _ in range(rng.randint(1, 4))]
            result = types.passable()
            function = Function(
                f"g{i}", U32 if is_packed(result) else result, parameters, rng.random() < 0.15
            )
        lines += write_function(types, functions, function)
        functions.append(function)
    lines += write_entry(types, functions)
    lines += [f"{types.state} make(Inputs in) {{ return {Expressions(types).value(types.state, 0)}; }}", "}"]
    start = f"harness.run<p{seed}::{types.state}, p{seed}::run>({seed}, {rng.choice(BLOCK_SIZES)}, p{seed}::make);"
    return "\n".join(lines), start


def write_file(seeds: Sequence[int]) -> str:
    definitions, starts = zip(*map(write_program, seeds), strict=True)
    main = ["int main(int argc, char** argv) {", "Harness harness(argc, argv);", *starts]
    return "\n\n".join(["#include <programs.h>", *definitions, "\n  ".join(main) + "\n}\n"])
