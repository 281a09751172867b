"""The tree of input conditions. Its arms exclude each other, so paths = conditions + 1."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from random import Random

from leofuzz._errors import InputError
from leofuzz._fedata.conditions import Condition, checksum_guard, comparison, magic_value
from leofuzz._fedata.features import Features

# No bug shows with these: the empty input, and the paper's seed.
_HARMLESS = (b"", b"Hello World", b"Hello World\n")

Maker = Callable[[int, Random], Condition]


@dataclass(frozen=True)
class Gate:
    condition: Condition
    otherwise: "Chain | None" = None


@dataclass(frozen=True)
class Chain:
    """Gates that lie inside each other. Targets below `Features.bugs` are the bugs."""

    gates: list[Gate]
    target: int | None  # behind the last


@dataclass(eq=False)
class _Stretch:
    """The conditions between two forks, or before a target."""

    targets: list[int]  # that lie behind it
    length: int
    arms: "tuple[_Stretch, _Stretch] | None" = None
    makers: dict[int, Maker] = field(default_factory=dict)  # by place; else a comparison
    noise: dict[int, int] = field(default_factory=dict)  # by place: conditions in the other arm

    def walk(self) -> Iterator["_Stretch"]:
        yield self
        for arm in self.arms or ():
            yield from arm.walk()


def _split(targets: list[int], chance: Random, *, evenly: bool) -> _Stretch:
    if len(targets) == 1:
        return _Stretch(targets, 1)
    cut = len(targets) // 2 if evenly else chance.randrange(1, len(targets))
    first, second = (_split(part, chance, evenly=evenly) for part in (targets[:cut], targets[cut:]))
    return _Stretch(targets, 0, (first, second))


def _lengthen(stretches: list[_Stretch], features: Features, chance: Random) -> int:
    """Hands the spare conditions to the bugs' stretches. Returns how many did not fit."""
    spare, limit = features.paths - 2 * features.targets, features.dataflow
    depths = {
        bug: sum(s.length + bool(s.arms) for s in stretches if bug in s.targets)
        for bug in range(features.bugs)
    }

    def add(stretch: _Stretch, count: int) -> int:
        behind = depths.keys() & stretch.targets
        if limit is not None and max(depths[bug] for bug in behind) + count > limit:
            return 0
        stretch.length += count
        depths.update({bug: depths[bug] + count for bug in behind})
        return count

    if limit is not None:
        deepest = max(depths, key=depths.__getitem__)
        if not depths[deepest] <= limit <= depths[deepest] + spare:
            raise InputError(
                f"with these paths and targets, the longest bug path has {depths[deepest]} to "
                f"{depths[deepest] + spare} conditions. Choose --dataflow in that range."
            )
        spare -= add(next(s for s in stretches if s.targets == [deepest]), limit - depths[deepest])
    weights = [chance.expovariate(1) + 0.01 for _ in stretches]
    return spare - sum(add(each, 1) for each in chance.choices(stretches, weights, k=spare))


def _shape(features: Features, chance: Random) -> _Stretch:
    targets = chance.sample(range(features.targets), features.targets)
    root = _split(targets, chance, evenly=features.dataflow is not None)
    to_bugs = [each for each in root.walk() if min(each.targets) < features.bugs]
    noise = _lengthen(to_bugs, features, chance)
    places = [(stretch, place) for stretch in to_bugs for place in range(stretch.length)]
    if features.guards > len(places):
        raise InputError(
            f"the bug paths have room for {len(places)} magic values and checksums, not "
            f"{features.guards}. Ask for fewer, or for a longer --dataflow."
        )
    makers: list[Maker] = [partial(magic_value, length=features.magic_bytes)] * features.magic
    makers += [partial(checksum_guard, bits=features.checksum_bits)] * features.checksums
    for (stretch, place), maker in zip(chance.sample(places, len(makers)), makers, strict=True):
        stretch.makers[place] = maker
    for stretch, place in chance.choices(places, k=noise):
        stretch.noise[place] = stretch.noise.get(place, 0) + 1
    return root


class _Grower:
    """Gives each condition the next free bytes of the input."""

    def __init__(self, chance: Random) -> None:
        self._chance = chance
        self.input_bytes = 0

    def _condition(self, make: Maker = comparison, *, is_last: bool = False) -> Condition:
        condition = make(self.input_bytes, self._chance)
        while is_last and any(map(condition.is_met, _HARMLESS)):
            condition = make(self.input_bytes, self._chance)
        self.input_bytes = condition.end
        return condition

    def chain(self, stretch: _Stretch) -> Chain:
        gates = []
        for place in range(stretch.length):
            is_last = not stretch.arms and place == stretch.length - 1
            condition = self._condition(stretch.makers.get(place, comparison), is_last=is_last)
            noise = [Gate(self._condition()) for _ in range(stretch.noise.get(place, 0))]
            gates.append(Gate(condition, Chain(noise, None) if noise else None))
        if not stretch.arms:
            return Chain(gates, stretch.targets[0])
        fork = self._condition()
        onward, other = map(self.chain, stretch.arms)
        return Chain([*gates, Gate(fork, other), *onward.gates], onward.target)


def grow(features: Features, chance: Random) -> tuple[Chain, int]:
    """The tree, and how many bytes of input it reads."""
    grower = _Grower(chance)
    return grower.chain(_shape(features, chance)), grower.input_bytes


def routes(
    chain: Chain, before: tuple[Condition, ...] = ()
) -> Iterator[tuple[int, tuple[Condition, ...]]]:
    """Each target, with the conditions that an input must meet to get there."""
    for gate in chain.gates:
        if gate.otherwise and gate.otherwise.target is not None:
            yield from routes(gate.otherwise, (*before, gate.condition.opposite()))
        before = (*before, gate.condition)
    if chain.target is not None:
        yield chain.target, before
