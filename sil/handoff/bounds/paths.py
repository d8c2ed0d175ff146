"""The longest path through a function, in instructions, whether or not any input can take it.

Each loop is folded into one step that costs its longest trip times its most trips, from the
innermost outward, which leaves a graph with no cycle."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache

from sil.handoff.bounds.listing import Function, Instruction, Unbounded
from sil.handoff.bounds.loops import Loop, Sources

_COPYING = "memcpy", "memset"  # whose loops go by `bytes`

Graph = dict[int, list[int]]


class Paths:
    """Calls to the functions named `apart` cost nothing: the caller accounts for those itself.

    `values` bound the loops, and `largest_copy` the bytes of a copy whose size is not plain."""

    def __init__(
        self,
        functions: Mapping[int, Function],
        sources: Sources,
        apart: Collection[str],
        values: Mapping[str, int],
    ) -> None:
        self._functions, self._sources, self._apart = functions, sources, apart
        self._values = dict(values)
        self._pooled: dict[Loop, int] = {}  # the longest trip of each loop that is bounded in all
        self._call = cache(self._through)

    def longest(self, name: str) -> int:
        """Of any copy of that function, with all that it calls, but for `pooled`."""
        copies = [address for address, each in self._functions.items() if each.name == name]
        if not copies:
            raise Unbounded(f"the program has no function {name}")
        return max(self._call(address, 0) for address in copies)

    def pooled(self) -> int:
        """The further trips of the loops met so far whose bounds hold for a whole decision."""
        return sum(
            self._sources.trips(loop, self._values) * trip for loop, trip in self._pooled.items()
        )

    def _through(self, address: int, size_bytes: int) -> int:
        code = self._functions[address].instructions()
        graph = {index: list(each.following) for index, each in code.items()}
        return self._longest(code, graph, 0, self._values | {"bytes": size_bytes}, None)

    def _longest(
        self,
        code: dict[int, Instruction],
        graph: Graph,
        entry: int,
        values: dict[str, int],
        within: Loop | None,
    ) -> int:
        before = dict.fromkeys(graph, 0)  # the longest path up to each instruction
        entries, most = {entry}, 0
        for part in _components(graph, entry):
            first, *others = part
            if others or first in graph[first]:
                cost = self._loop(code, part, sorted(part & entries), values, within)
            else:
                cost = code[first].executed + self._callee(code[first])
            cost += max(before[index] for index in part)
            most = max(most, cost)
            for to in {to for index in part for to in graph[index]} - part:
                before[to] = max(before[to], cost)
                entries.add(to)
        return most

    def _callee(self, instruction: Instruction) -> int:
        if instruction.callee is None or self._functions[instruction.callee].name in self._apart:
            return 0
        copies = self._functions[instruction.callee].name in _COPYING
        return self._call(
            instruction.callee, copies and (instruction.size_bytes or self._values["largest_copy"])
        )

    def _loop(
        self,
        code: dict[int, Instruction],
        part: set[int],
        entries: list[int],
        values: dict[str, int],
        within: Loop | None,
    ) -> int:
        """The compiler may make two loops of one, the second inside the first. Their trips then
        share the source's bound, and so the inner counts once."""
        header = entries[0]
        trip = {at: [to for to in code[at].following if to in part and to != header] for at in part}
        leaving = [at for at in part if not part.issuperset(code[at].following)]
        exits = [code[at].place for at in leaving]
        loops = set(filter(None, map(self._sources.loop_at, exits)))
        loop = next(iter(loops)) if len(loops) == 1 else None
        longest_trip = self._longest(code, trip, header, values, loop)
        if loop is not None and loop == within:
            return longest_trip * len(entries)
        if loop is not None and loop.in_all:
            self._pooled[loop] = max(self._pooled.get(loop, 0), longest_trip)
            return longest_trip * len(entries)
        if loops:
            trips = max(self._sources.trips(each, values) for each in loops)
        elif len(exits) == 1 and (words := sum(code[at].stores_word for at in part)):
            trips = values["largest_copy"] // (4 * words)  # the compiler's own, to copy a struct
        else:
            raise Unbounded(f"no loop of the source ends at {exits}")
        # One trip more is for the test that ends it, unless that follows a body with loops in it.
        tested_last = all(header in code[at].following for at in leaving)
        nests = any(len(inner) > 1 for inner in _components(trip, header))
        return longest_trip * (trips + len(entries) - (tested_last and nests))


def _components(graph: Graph, entry: int) -> Iterator[set[int]]:
    """The strongly connected ones, each before those that it leads to (Kosaraju's method)."""
    finished, seen, stack = [], {entry}, [(entry, iter(graph[entry]))]
    while stack:
        rest = stack[-1][1]
        if (to := next((to for to in rest if to not in seen), None)) is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(to)
            stack.append((to, iter(graph[to])))
    backward: Graph = {at: [] for at in finished}
    for at in finished:
        for to in graph[at]:
            backward[to].append(at)
    for root in reversed(finished):
        part, waiting = set(), [root]
        while waiting:
            if (at := waiting.pop()) in seen:
                seen.remove(at)
                part.add(at)
                waiting += backward[at]
        if part:
            yield part
