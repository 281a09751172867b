"""How near a reached line's accesses and divisions have come to failing."""

import re
from collections.abc import Iterator
from dataclasses import replace

from leofuzz._explain.layout import Kind, Trait
from leofuzz._explain.observer import UNKNOWN_ROOM, Observation
from leofuzz._explain.obstacles import GENERATOR
from leofuzz._explain.records import Evidence
from leofuzz._explain.sites import MEASURED, Site
from leofuzz._explain.survey import Survey, sentences
from leofuzz._explain.values import as_compared

_MOST_VALUES = 4
_LITTLE_ROOM_BYTES = 8  # a guess


def _bytes(count: int) -> str:
    return f"{count:,} byte{'s' * (count != 1)}"


def _named(noun: str, name: str) -> str:
    return f"The {noun} `{name}`" if name else f"The {noun}"


def _steer(survey: Survey, site: Site, name: str, test: str, goal: str) -> str:
    if name:
        return (
            f"Make the target `{survey.place(site)} if {name} {test}` to steer for that, or add a "
            "seed (-i) that comes nearer. A check before the line may rule it out."
        )
    return (
        f"Add a seed (-i) that makes {goal}, or {GENERATOR} for such inputs. "
        "A check before the line may rule it out."
    )


def _division(survey: Survey, site: Site, seen: Observation) -> Evidence:
    value = as_compared(site, seen.values[0])
    text = f"{_named('divisor', site.names[0])} was {value:,} at its nearest to zero."
    advice = _steer(survey, site, site.names[0], "== 0", "the divisor 0")
    found = survey.evidence(site.file, site.line, text, seen.run)
    return replace(found, wanted="divisor 0", seen=f"divisor {value}", advice=advice)


def _extent(survey: Survey, site: Site, seen: Observation) -> Evidence:
    """An index, a length or a string."""
    value, bound = seen.values
    noun, name = "index" if site.kind is Kind.INDEX else "length", site.names[1]
    if seen.distance == UNKNOWN_ROOM:
        nearest, wanted = f"{noun} {seen.highest}", None
        text = f"The highest was {nearest}; the size of its object is not known."
        advice = _steer(survey, site, name, f"> {seen.highest}", f"the {noun} larger")
    else:
        first_bad = bound + (site.kind is not Kind.INDEX)
        nearest, wanted = f"{noun} {value}, of {bound}", f"{noun} {first_bad} or more"
        where = f" `{name}`" * bool(name) + f" in {site.callee}()" * bool(site.callee)
        text = f"The nearest{where} was {nearest}, with {_bytes(seen.distance)} left in the object."
        advice = _steer(survey, site, name, f">= {first_bad}", f"the {wanted}")
    if site.kind is Kind.INDEX and seen.lowest != value:
        text += f" The lowest was {seen.lowest}."
    found = survey.evidence(site.file, site.line, text, seen.run)
    return replace(found, wanted=wanted, seen=nearest, advice=advice)


def _nears_end(survey: Survey, seen: Observation) -> bool:
    """Unlike an object's last field, which is always there."""
    origin = survey.observer.sites.origin(seen.labels[0])
    moves = seen.lowest != seen.highest or bool(origin and origin.has(Trait.STEP))
    return moves and seen.distance <= _LITTLE_ROOM_BYTES


def _printed(survey: Survey, site: Site, seen: Observation) -> Evidence:
    nearest = "always ended inside its object"
    if seen.distance != UNKNOWN_ROOM:
        nearest += f", at the nearest with {_bytes(seen.distance)} after its zero"
    subject = _named("string", site.names[0]) if site.names[0] else "A string"
    found = survey.evidence(site.file, site.line, f"{subject} for %s has {nearest}.", seen.run)
    advice = (
        f"Find what can make a string without its final zero, or a freed one, and add a seed (-i) "
        f"that passes such a string at {found.at}."
    )
    return replace(found, wanted="a string with no end", seen=nearest, advice=advice)


def _pointer(survey: Survey, site: Site, seen: Observation) -> Evidence:
    name = site.names[0]
    subject = _named("pointer", name) if name else "A pointer"
    subject += f" given to {site.callee}()" if site.callee else ""
    nearest = "never null" if site.size else "valid"
    if seen.distance != UNKNOWN_ROOM:
        nearest += f", with at least {_bytes(seen.distance)} left in its object"
    advice = (
        "Add a seed (-i) that makes the pointer null, freed or past its end. If you suspect a "
        f"certain state, steer for it: `{survey.place(site)} if EXPRESSION`."
    )
    if _nears_end(survey, seen):
        advice = f"It comes near its object's end, so try more of what moves it on. {advice}"
    found = survey.evidence(site.file, site.line, f"{subject} was {nearest}.", seen.run)
    return replace(found, seen=nearest, advice=advice)


def _with_lifetime(survey: Survey, found: Evidence, site: Site, seen: Observation) -> Evidence:
    """A block that grows by realloc leaves older pointers into it stale."""
    mover = survey.observer.sites.get(seen.moved_by)
    if not mover or not mover.line:
        return found
    origin = survey.observer.sites.origin(seen.labels[0])
    pointer = f"`{site.names[0]}`" if site.names[0] else "the pointer"
    since = f"{pointer} is set" + (f" at {survey.place(origin)}" if origin and origin.line else "")
    text = (
        f"Its block is one that realloc moves, at {survey.place(mover)}, but it has not moved "
        f"between where {since} and this line."
    )
    advice = (
        f"For a use after free, the block must grow after {since} and before {found.at}: "
        f"{GENERATOR} that sweeps the size or depth which fills it."
    )
    if site.kind is not Kind.POINTER or _nears_end(survey, seen):
        advice = sentences(found.advice, advice)
    return replace(found, text=sentences(found.text, text), advice=advice)


def _evidence(survey: Survey, site: Site, seen: Observation) -> Evidence:
    if seen.was_true:
        what = "divided by zero" if site.kind is Kind.DIVISION else "made a bad access"
        found = survey.evidence(site.file, site.line, f"A run has {what} here.", seen.run)
        return replace(found, advice="Give that input to `leofuzz replay` for the report.")
    is_pointer = site.kind in (Kind.POINTER, Kind.STRING, Kind.PRINTED)
    label = seen.labels[0 if is_pointer or site.kind is Kind.DIVISION else 1]
    describers = {Kind.DIVISION: _division, Kind.POINTER: _pointer, Kind.PRINTED: _printed}
    describe = describers.get(site.kind, _extent)
    found = survey.with_origin(
        describe(survey, site, seen), label, "The pointer" if is_pointer else "That value"
    )
    if site.kind not in (Kind.POINTER, Kind.PRINTED):
        found = survey.with_feed(
            found, seen, () if is_pointer else (label,), survey.offsets.by_trial(site, seen)
        )
    return _with_lifetime(survey, found, site, seen)


def _unmeasured(survey: Survey, call: Site) -> Evidence:
    text = (
        f"{call.callee}() also uses the strings and pointers in its va_list, which are not "
        "measured. Its callers decide what those are."
    )
    advice = (
        "Target the caller that passes the suspect string, and the line that makes it. "
        "`leofuzz repro` takes both from a report of the crash."
    )
    return replace(survey.evidence(call.file, call.line, text), advice=advice)


def _rank(pair: tuple[Site, Observation]) -> tuple[bool, int, bool, int]:
    """Faults, then divisors, indices and lengths; of each kind, what moves and has come nearest."""
    site, seen = pair
    return not seen.was_true, MEASURED.index(site.kind), seen.lowest == seen.highest, seen.distance


def nearness(survey: Survey, sites: list[Site]) -> Iterator[Evidence]:
    passes = [(site, seen) for site in sites if (seen := survey.observer.observation(site))]
    distinct: dict[object, tuple[Site, Observation]] = {}
    for site, seen in sorted(passes, key=_rank):
        variables = site.variables if any(site.variables) else site.number
        distinct.setdefault((site.kind, variables, site.callee), (site, seen))
    call = next((s for s, _ in passes if re.fullmatch(r"v\w*(printf|scanf)", s.callee)), None)
    if call and not any(site.kind is Kind.PRINTED for site, _ in passes):
        yield _unmeasured(survey, call)
    for site, seen in list(distinct.values())[:_MOST_VALUES]:
        yield _evidence(survey, site, seen)
