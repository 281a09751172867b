"""The words of the program's input language, and those among them that lead to a target."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from leofuzz._static.graph import Graph
from leofuzz._static.program import Program

# Guesses.
_MOST_TARGET_WORDS = 24
_ALL_NODES, _FEWEST_NODES = 200_000, 200  # that are searched: for all targets, and for each

_WORD = re.compile(r"[A-Za-z_]\w{1,31}")
_PART_OF_NAME = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")


def word_groups(program: Program) -> tuple[tuple[str, ...], ...]:
    """The words of each table, function and embedded sample."""
    groups = [tuple(word for word, _blocks in group) for group in program.words]
    groups += [tuple(dict.fromkeys(_WORD.findall(sample))) for sample in program.samples]
    return tuple(dict.fromkeys(filter(None, groups)))


def _words_by_block(program: Program) -> dict[int, list[str]]:
    """A function also has the words that its name is made of, as `parse_repeat` has `repeat`."""
    by_block: dict[int, list[str]] = defaultdict(list)
    for group in program.words:
        for word, blocks in group:
            for block in blocks:
                by_block[block].append(word)
    spellings = {word.lower(): word for group in word_groups(program) for word in group}
    for function in program.functions:
        if function.entry >= 0:
            parts = map(str.lower, _PART_OF_NAME.findall(function.demangled.partition("(")[0]))
            by_block[function.entry] += [spellings[part] for part in parts if part in spellings]
    return by_block


def _nearest_first(graph: Graph, goal: set[int]) -> Iterator[int]:
    """The nodes from which a run can get to the goal."""
    queue, seen = sorted(goal), set(goal)
    for node in queue:
        yield node
        for source in graph.predecessors(node):
            if source not in seen:
                seen.add(source)
                queue.append(source)


def target_words(
    program: Program, graph: Graph, goals: Sequence[set[int]]
) -> Iterator[tuple[str, ...]]:
    """For each goal, the words that lead nearest to it, and those first."""
    by_block = _words_by_block(program)
    for goal in goals:
        words: dict[str, None] = {}
        most_nodes = max(_FEWEST_NODES, _ALL_NODES // len(goals))
        for node in islice(_nearest_first(graph, goal), most_nodes):
            words.update(dict.fromkeys(by_block.get(node, ())))
            if len(words) >= _MOST_TARGET_WORDS:
                break
        yield tuple(islice(words, _MOST_TARGET_WORDS))


def in_turns(rankings: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """The first words of several places, as of a report's frames."""
    words = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*rankings))))
    return tuple(islice(words, _MOST_TARGET_WORDS))
