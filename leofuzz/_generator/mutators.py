"""Mutators for a generator's draws."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from leofuzz._generator.draws import MOST_DRAWS, Draw, Draws, Parent

_TREND_SHARE = 1 / 4  # a guess
_WORD_BITS = 64  # a wider draw is a string of bytes


@dataclass(frozen=True)
class Mutation:
    draws: Draws  # changed in place
    partner: Draws
    tokens: Sequence[bytes]
    chance: random.Random

    def span(self, draws: Draws) -> slice:
        start = self.chance.randrange(len(draws))
        return slice(start, start + 1 + self.chance.randrange(1 << self.chance.randrange(6)))


def _uniform(mutation: Mutation, draw: Draw) -> int:
    return mutation.chance.randrange(draw.bound)


def _extreme(mutation: Mutation, draw: Draw) -> int:
    power = 1 << mutation.chance.randrange(draw.bound.bit_length())
    return mutation.chance.choice((0, 0, -1, -1, draw.bound // 2, power, power - 1))


def _step(mutation: Mutation, draw: Draw) -> int:
    power = 1 << mutation.chance.randrange(draw.bound.bit_length())
    return draw.value + mutation.chance.choice((-power, power))


def _token(mutation: Mutation, draw: Draw) -> int:
    """One of the program's constants or the user's dictionary: as a number, or among bytes."""
    chance, bits = mutation.chance, (draw.bound - 1).bit_length()
    token = chance.choice(mutation.tokens) if mutation.tokens else chance.randbytes(1)
    number = int.from_bytes(token, "little")
    if bits <= _WORD_BITS and chance.getrandbits(1):
        return number + chance.choice((0, 0, -1, 1))
    shift = 8 * chance.randrange(bits // 8 + 1) * chance.getrandbits(1)
    return draw.value & ~((1 << 8 * len(token)) - 1 << shift) | number << shift


def _like_another(mutation: Mutation, draw: Draw) -> int:
    """So that a name is used where it was defined, or a count agrees with another."""
    alike = [each for each in mutation.draws if each.bound == draw.bound]
    return mutation.chance.choice(alike).value


_VALUES = (_uniform, _uniform, _extreme, _step, _step, _token, _like_another)


def _change_one(mutation: Mutation) -> None:
    """Half the time each site has the same odds, so that a long loop does not hide the others."""
    draws, chance = mutation.draws, mutation.chance
    at = chance.randrange(len(draws))
    if chance.getrandbits(1):
        site = chance.choice(list(dict.fromkeys(each.site for each in draws)))
        at = chance.choice([at for at, each in enumerate(draws) if each.site == site])
    value = chance.choice(_VALUES)(mutation, draws[at])
    draws[at] = draws[at]._replace(value=value % draws[at].bound)


def _make_site_constant(mutation: Mutation) -> None:
    model = mutation.chance.choice(mutation.draws)
    mutation.draws[:] = [model if each.site == model.site else each for each in mutation.draws]


def _delete(mutation: Mutation) -> None:
    del mutation.draws[mutation.span(mutation.draws)]


def _repeat(mutation: Mutation) -> None:
    span = mutation.span(mutation.draws)
    mutation.draws[span] *= 1 + (1 << mutation.chance.randrange(6))


def _splice(mutation: Mutation) -> None:
    if mutation.partner:
        at = mutation.chance.randrange(len(mutation.draws))
        mutation.draws[at:at] = mutation.partner[mutation.span(mutation.partner)]


# The weights are guesses.
_MUTATORS: tuple[Callable[[Mutation], None], ...] = (
    *[_change_one] * 12,
    *(_make_site_constant, _delete, _repeat, _splice),
)


def _follow_trend(mutation: Mutation, before: Draws) -> bool:
    """Takes another step where the parent's own has paid: a longer or shorter one, or back."""
    draws, chance = mutation.draws, mutation.chance
    pairs = enumerate(zip(draws, before, strict=False))
    changed = [at for at, (now, was) in pairs if now.site == was.site and now != was]
    if changed:
        draw = draws[at := chance.choice(changed)]
        step = (draw.value - before[at].value << 2 >> chance.randrange(8)) or 1
        value = draw.value + chance.choice((step, step, -step))
        draws[at] = draw._replace(value=min(max(value, 0), draw.bound - 1))
    return bool(changed)


def mutated(
    parent: Parent, partner: Draws, tokens: Sequence[bytes], chance: random.Random
) -> Draws:
    mutation = Mutation(list(parent.draws), partner, tokens, chance)
    if chance.random() < _TREND_SHARE and _follow_trend(mutation, parent.before):
        return mutation.draws
    for _ in range(chance.choice((1, 1, 1, 2, 2, 4, 8))):
        if mutation.draws:
            chance.choice(_MUTATORS)(mutation)
    return mutation.draws[:MOST_DRAWS]
