"""From a goal that no run gets to, to the branch that blocks and what lies behind that branch."""

import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from leofuzz._explain.blockers import Blocker, blockers_of, is_unwinding
from leofuzz._explain.layout import Kind, Relation, Trait
from leofuzz._explain.observer import Observation
from leofuzz._explain.records import Evidence, Feed
from leofuzz._explain.sites import Site
from leofuzz._explain.survey import Survey, ranges, sentences
from leofuzz._explain.values import (
    bytes_text,
    number_text,
    wanted_and_seen,
    wanted_relation,
    would_pass,
)
from leofuzz._program.invocation import INPUT_MARK
from leofuzz._static.steps import function_name
from leofuzz._text import listed

GENERATOR = "write a generator (--generator FILE.py)"
_LONGEST_CHAIN = 4
_MOST_CASES = 5


@dataclass(frozen=True)
class _Test:
    """A comparison that has had only one outcome."""

    site: Site
    seen: Observation
    wanted: str
    nearest: str
    literal: bytes | None = None  # that would pass, as the text of a token or an argument


def _bytes_test(survey: Survey, site: Site, seen: Observation) -> _Test:
    left, right = (text[:length] for text, length in zip(seen.texts, seen.values, strict=True))
    path = bytes(survey.offsets.space)
    is_path = len(left) > len(path) // 2 and path.startswith(left[: len(path)])
    wanted, nearest = bytes_text(right), "the input's path" if is_path else bytes_text(left)
    if seen.was_true:
        return _Test(site, seen, f"no match with {wanted}", nearest)
    if len(right) == len(seen.texts[1]):
        return _Test(site, seen, f"what starts with {wanted}", nearest)
    return _Test(site, seen, wanted, nearest, right if site.has(Trait.CONSTANT) else None)


def _is_option_letter(survey: Survey, seen: Observation) -> bool:
    origin = survey.observer.sites.origin(seen.labels[0])
    return bool(origin and "getopt" in origin.callee)


def _option(survey: Survey, seen: Observation, value: int) -> bytes | None:
    is_letter = 0 < value < 128 and chr(value).isalnum()
    return b"-%c" % value if is_letter and _is_option_letter(survey, seen) else None


def _test_of(survey: Survey, site: Site, seen: Observation) -> _Test:
    if site.kind is Kind.BYTES:
        return _bytes_test(survey, site, seen)
    is_character = site.has(Trait.CHARACTER) or _is_option_letter(survey, seen)
    wanted, nearest = wanted_and_seen(site, seen, is_character=is_character)
    is_equality = wanted_relation(site, seen) == Relation.EQ
    return _Test(
        site, seen, wanted, nearest, _option(survey, seen, seen.values[1]) if is_equality else None
    )


def _switch_test(survey: Survey, switch: Site, seen: Observation, missed: int) -> _Test:
    cases = [case for case in survey.observer.sites.cases(switch) if case.size == missed]
    is_character = switch.has(Trait.CHARACTER) or _is_option_letter(survey, seen)
    passes = [(case, found) for case in cases if (found := survey.observer.observation(case))]
    if not passes:
        return _Test(switch, seen, "a value that has no case", number_text(seen.values[0]))
    case, seen = min(passes, key=lambda pair: pair[1].distance)
    values = [number_text(each.constant, is_character=is_character) for each in cases]
    wanted = " or ".join(values) if len(values) < 3 else f"one of {listed(values, _MOST_CASES)}"
    nearest = number_text(seen.values[0], is_character=is_character)
    return _Test(case, seen, wanted, nearest, _option(survey, seen, case.constant))


def _innermost(survey: Survey, test: _Test) -> _Test:
    """A branch may only pass on the outcome of a comparison, such as strcmp's or a callee's."""
    origin = survey.observer.sites.origin(test.seen.labels[0])
    for _ in range(_LONGEST_CHAIN):
        if not origin or origin.kind not in (Kind.COMPARISON, Kind.BYTES) or not origin.line:
            break
        seen = survey.observer.observation(origin)
        if not seen or seen.has_both_outcomes or not test.site.has(Trait.CONSTANT):
            break
        test = _test_of(survey, origin, seen)
        origin = survey.observer.sites.origin(seen.labels[0])
    return test


def _advice(survey: Survey, test: _Test, found: Evidence) -> str:
    needs = f"the value at {found.at} is {test.wanted}"
    if found.fed_by is Feed.INPUT:
        token = f" Or give the token {test.wanted} in a dictionary (-x)." * bool(test.literal)
        return (
            f"Add a seed (-i) like the nearest input, with {ranges(found.offsets)} set so that "
            f"{needs}.{token} If other bytes must agree with those, {GENERATOR}."
        )
    if found.fed_by is Feed.ARGUMENTS and test.literal and bytes_text(test.literal) != '"***"':
        given, word = (
            list(survey.arguments_of(test.seen.run)),
            test.literal.decode(errors="replace"),
        )
        at = (found.argument or 1) - 1
        is_value = bool(given[at:]) and not word.startswith("-") and given[at] != INPUT_MARK
        given[at : at + (is_value and bool(found.argument))] = [word]
        return f"Give the program {word}, as in `-- {shlex.join(given)}`."
    if found.fed_by is Feed.ARGUMENTS:
        return f"Change the arguments after `--` so that {needs}."
    if found.fed_by is Feed.ENVIRONMENT:
        return f"Set {found.variable or 'the variable'} where you start LeoFuzz, so that {needs}."
    if found.fed_by is Feed.NOTHING:
        return f"Change the build or the harness so that {needs}."
    return f"Add a seed (-i) for which {needs}, or {GENERATOR} for such inputs."


def _unrun_setters(survey: Survey, test: _Test) -> tuple[list[Site], bool]:
    """The stores that could give a fixed operand a value that passes, and whether it can pass."""
    site, seen, sites = test.site, test.seen, survey.observer.sites
    origin = sites.origin(seen.labels[0])
    variables = {site.variables[0]}
    if origin and origin.kind is Kind.STORE:
        variables |= set(origin.variables)
    is_plain = site.has(Trait.CONSTANT) and not site.has(Trait.ALTERED)

    def could_pass(store: Site) -> bool:
        if not store.has(Trait.CONSTANT) or not is_plain or site.kind is Kind.SWITCH:
            return True
        if site.kind is Kind.CASE:
            return store.constant == site.constant
        return would_pass(site, seen, store.constant)

    stores = sites.stores_to(variables)
    passing = list(filter(could_pass, stores))
    # A global's initial value might pass, if a store has replaced it.
    is_replaced = any(survey.observer.has_run(s) and not s.has(Trait.LOCAL) for s in stores)
    unrun = [
        each
        for each in passing
        if survey.is_own(each) and each.block not in survey.observer.entered
    ]
    return unrun, bool(passing) or is_replaced


def _is_fixed(survey: Survey, test: _Test) -> bool:
    """Whether its operand is a flag or a state, which stores of constants decide."""
    origin = survey.observer.sites.origin(test.seen.labels[0])
    if test.site.kind is Kind.BYTES or (origin and origin.kind is not Kind.STORE):
        return False
    return test.seen.lowest == test.seen.highest or bool(origin and origin.has(Trait.CONSTANT))


def _at_branch(survey: Survey, branch: _Test) -> tuple[list[Evidence], list[Site]]:
    inner = _innermost(survey, branch)
    test = inner if survey.is_own(inner.site) else branch
    site, seen = test.site, test.seen
    is_pair = site.has(Trait.POINTERS) and not site.has(Trait.CONSTANT)
    subject = "the first pointer" if is_pair else "its value"
    subject = f"`{site.names[0]}`" if site.names[0] else subject
    subject = f"the bytes given to {site.callee}()" if site.kind is Kind.BYTES else subject
    is_variable = site.kind is Kind.COMPARISON and not site.has(Trait.CONSTANT) and site.names[1]
    other = f" (`{site.names[1]}`)" if is_variable else ""
    text = f"It needs {subject} to be {test.wanted}{other}, and the nearest seen is {test.nearest}."
    found = survey.evidence(site.file, site.line, text, seen.run)
    found = replace(found, source=survey.tests.get(site.block, found.source))
    found = survey.with_origin(
        replace(found, wanted=test.wanted, seen=test.nearest), seen.labels[0], "That value"
    )
    setters, could_change = _unrun_setters(survey, test) if _is_fixed(survey, test) else ([], True)
    is_enclosed = site.has(Trait.CONSTANT) and site.names[0] and not site.has(Trait.ESCAPES)
    if is_enclosed and not could_change:
        text = "Nothing feeds it: no line assigns it a value that would pass."
        found = replace(found, fed_by=Feed.NOTHING, text=sentences(found.text, text))
    else:
        origin = survey.observer.sites.origin(seen.labels[0])
        is_flag = setters and site.has(Trait.CONSTANT) and origin and origin.has(Trait.CONSTANT)
        offsets = (
            () if is_flag else survey.offsets.of_branch(branch.site.block, inner.site, inner.seen)
        )
        found = survey.with_feed(found, seen, seen.labels, offsets)
        setters = [] if found.fed_by else setters
    found = replace(found, advice=_advice(survey, test, found))
    if found.at == survey.place(branch.site):
        return [found], setters
    text = f"It needs the other outcome of the comparison at {found.at}."
    return [survey.evidence(branch.site.file, branch.site.line, text), found], setters


def _at_call(survey: Survey, blocker: Blocker, line: list[int]) -> Evidence:
    """Through a pointer, or by a library that was handed the function."""
    name = function_name(survey.program, blocker.missed)
    calls = (c for c in survey.program.calls if c.block == blocker.block and c.callee < 0)
    call = next(calls, None)
    how = "It calls through a pointer" if call else "It may hand functions to a library"
    file, number = (call.file, call.line) if call else line[:2]
    observer = survey.observer
    run = observer.runs[min(observer.runs_passing(observer.sites.marks_in(blocker.block)))]
    found = survey.evidence(file, number, f"{how}, and {name}() has never been called.", run)
    if offsets := survey.offsets.of_addresses(blocker.block, run.case):
        text = f"{found.text} An address there is fed by input {ranges(offsets)}."
        found = replace(found, text=text, fed_by=Feed.INPUT, offsets=offsets)
    advice = f"Find what selects {name}(), and add a seed (-i) or a dictionary token (-x) with it."
    return replace(found, wanted=f"{name}()", advice=advice)


def _at(survey: Survey, blocker: Blocker) -> tuple[list[Evidence], list[Site]]:
    """With the stores that may be what the branch waits for."""
    observer, block = survey.observer, survey.program.blocks[blocker.block]
    site = observer.sites.decider(blocker.block)
    seen = observer.observation(site) if site else None
    if site and seen and site.line and blocker.missed in block.successors:
        if site.kind is Kind.SWITCH:
            return _at_branch(survey, _switch_test(survey, site, seen, blocker.missed))
        if not seen.has_both_outcomes:
            return _at_branch(survey, _test_of(survey, site, seen))
    if not block.lines:
        return [], []
    if blocker.is_pointer_call:
        return [_at_call(survey, blocker, block.lines[-1])], []
    if is_unwinding(survey, blocker.block, blocker.missed):
        file, line, _ = block.lines[-1]
        found = survey.evidence(file, line, "It needs an exception from this call.")
        advice = f"Add a seed (-i) for which the call at {found.at} throws."
        return [replace(found, wanted="an exception", advice=advice)], []
    return list(last_line_run(survey, blocker.block)), []


def last_line_run(survey: Survey, block: int) -> Iterator[Evidence]:
    """Of a block that runs enter, and do not leave by the way that is wanted."""
    marks = survey.observer.sites.marks_in(block)
    _, file, line = survey.observer.sites.marks[marks[survey.observer.passed[marks]][-1]].tolist()
    if line:
        found = survey.evidence(file, line, "Runs get here, and do not go on towards the target.")
        yield replace(
            found,
            advice=f"See why runs exit, crash or jump away at {found.at}, and add a seed (-i) "
            "that does not.",
        )


def obstacles_to(survey: Survey, goals: Collection[int]) -> tuple[list[Evidence], list[str]]:
    """The branch that blocks and those behind it, and the places at which other ways end."""
    blockers = blockers_of(survey, goals)
    if not blockers:
        return [], []
    chain, setters = _at(survey, blockers[0])
    lines = (survey.program.blocks[each.block].lines for each in blockers[1:])
    others = dict.fromkeys(survey.quotes.place(*each[-1][:2]) for each in lines if each)
    met = {blockers[0].block}
    while setters and len(chain) < _LONGEST_CHAIN:
        behind = [b for b in blockers_of(survey, {s.block for s in setters}) if b.block not in met]
        if not behind or behind[0].is_pointer_call:
            break
        met.add(behind[0].block)
        setter = next(each for each in setters if each.block == behind[0].goal)
        more, setters = _at(survey, behind[0])
        if more:
            text = f"{survey.quoted(setter)} could change that, and is blocked at {more[0].at}."
            chain[-1] = replace(chain[-1], text=sentences(chain[-1].text, text))
        chain += more
    return chain, [place for place in others if all(place != each.at for each in chain)]
