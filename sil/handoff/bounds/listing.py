"""Parse objdump's disassembly into each instruction's source line and successors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from flightsw.errors import InputError


class Unbounded(InputError):
    """The program does something that the analysis cannot follow, so there is no bound."""


class Syntax(NamedTuple):
    """One processor's objdump, and regular expressions that classify its instructions."""

    objdump: str
    branch: str  # a branch to a literal address
    call: str
    ends: str  # an instruction that never falls through
    computed: str  # an indirect jump or call, other than a return
    third_argument: str  # an instruction that may write the register of a call's third argument
    constant: str  # a load of a constant (group 1) into that register
    store: str  # a store of a word or more
    delay_slot: bool = False


_ARM_CONDITION = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
SYNTAXES = {
    "cortex-m7": Syntax(
        "arm-none-eabi-objdump",
        rf"(b{_ARM_CONDITION}(\.[nw])?|cbn?z) ",
        rf"bl{_ARM_CONDITION} ",
        r"b(\.[nw])? |bx lr|(pop|ldmia)(\.w)? .*pc}|ldr(\.w)? pc, \[sp\]",
        r"tb[bh]|blx|bx\w* (?!lr)|(ldr|mov|add)\S* pc, (?!\[sp\])",
        r"^(?!(add|mov)\S* (?!r2\b)).*\br2\b",
        r"mov[sw]?(?:\.w)? r2, #(\d+)",
        r"(strd?|stmia)(\.w)? ",
    ),
    "leon3": Syntax(
        "sparc64-linux-gnu-objdump",
        r"f?b(?!tst|set|clr|tog)\w*(,a)? ",
        r"call \w+ <",
        r"ba?(,a)? |ret|jmp %[oi]7",
        r"jmpl? (?!%[oi]7)|call %",
        r"%o2\b",
        r"mov (\w+), %o2",
        r"std? ",
        delay_slot=True,
    ),
    "ppc750": Syntax(
        "powerpc-linux-gnu-objdump",
        r"b(?!l )\w*[+-]? \S*\w+ <",
        r"bl ",
        r"b |blr$",
        r"b\w*ctr|blrl",
        r"\br5\b",
        r"li r5,(\d+)",
        r"stwu? ",
    ),
    "riscv32": Syntax(
        "riscv64-unknown-elf-objdump",
        r"(j|b\w+) ",
        r"jal ",
        r"j |ret",
        r"jalr|jr ",
        r"\ba2\b",
        r"li a2,(\d+)",
        r"sw ",
    ),
}
_LINE = re.compile(
    r"^(?:(?P<start>[0-9a-f]+) <(?P<name>.+)>:|(?P<file>\S.*):(?P<line>\d+)(?: .*)?"
    r"| *(?P<address>[0-9a-f]+):\t(?P<text>.*))$",
    re.MULTILINE,
)
Place = tuple[str, int]  # a source file, and a line of it


class Instruction(NamedTuple):
    place: Place
    following: tuple[int, ...]  # the successors, as indices in the function
    executed: int = 1  # 2 for a branch and its delay slot; `following` then omits the slot
    callee: int | None = None  # the address that it calls
    size_bytes: int | None = None  # a call's third argument, if that is plainly a constant
    stores_word: bool = False


@dataclass
class Function:
    name: str  # without any suffix that the compiler added, such as ".constprop.0"
    syntax: Syntax
    lines: list[tuple[int, str, Place]]  # the address, text and place of each instruction

    def instructions(self) -> dict[int, Instruction]:
        """Return the instructions reachable from the entry, which leaves out embedded data."""
        indices = {address: index for index, (address, *_) in enumerate(self.lines)}
        found: dict[int, Instruction] = {}
        waiting = [0]
        while waiting:
            if (index := waiting.pop()) not in found:
                try:
                    found[index] = self._instruction(index, indices)
                except LookupError:
                    raise Unbounded(f"control leaves {self.name} with no return") from None
                waiting += found[index].following
        joins = {to for at, each in found.items() for to in each.following if to != at + 1}
        return {
            index: each._replace(size_bytes=self._size(index, joins)) if each.callee else each
            for index, each in found.items()
        }

    def _instruction(self, index: int, indices: dict[int, int]) -> Instruction:
        (_, text, place), syntax = self.lines[index], self.syntax
        if re.match(syntax.computed, text):
            raise Unbounded(f"{self.name} jumps to a computed address: {text}")
        if re.match(syntax.call, text):
            return Instruction(place, (index + 1,), 1, _target(text))
        branches, ends = (bool(re.match(pattern, text)) for pattern in (syntax.branch, syntax.ends))
        executed = 1 + (syntax.delay_slot and (branches or ends))
        following = [indices[_target(text)]] if branches else []
        following += [index + executed] * (not ends)
        stores = bool(re.match(syntax.store, text))
        return Instruction(place, tuple(following), executed, stores_word=stores)

    def _size(self, call: int, joins: set[int]) -> int | None:
        """Return a call's third argument (memcpy's size), if a constant is loaded just before."""
        syntax = self.syntax
        for index in range(call + syntax.delay_slot, -1, -1):
            text = self.lines[index][1]
            if re.search(syntax.third_argument, text):
                loaded = re.match(syntax.constant, text)
                return int(loaded[1], 0) if loaded else None
            if index in joins or (index < call and re.match(syntax.call, text)):
                break
        return None


def functions_of(listing: str, syntax: Syntax) -> Iterator[tuple[int, Function]]:
    function, place = Function("", syntax, []), ("", 0)
    for found in _LINE.finditer(listing):
        if found["start"]:
            function = Function(found["name"].partition(".")[0], syntax, [])
            yield int(found["start"], 16), function
        elif found["file"]:
            place = found["file"], int(found["line"])
        else:
            function.lines.append(
                (int(found["address"], 16), " ".join(found["text"].split()), place)
            )


def _target(text: str) -> int:
    return int(re.findall(r"([0-9a-f]+) <", text)[0], 16)
