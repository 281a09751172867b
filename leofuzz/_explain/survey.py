"""The inputs that were run again, asked where a value has come from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from leofuzz._explain.layout import Kind, Source
from leofuzz._explain.observer import Observation, Observer, Run
from leofuzz._explain.offsets import Offsets
from leofuzz._explain.quotes import Quotes
from leofuzz._explain.records import Evidence, Feed
from leofuzz._explain.sites import Site
from leofuzz._static.graph import Graph
from leofuzz._static.program import Program
from leofuzz._static.sources import is_system_header

_LONGEST_SHOWN_INPUT = 4096
_MOST_OFFSETS = 4096


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def ranges(offsets: tuple[int, ...], most: int = 6) -> str:
    """As in `offsets 4-7, 12`."""
    have = set(offsets)
    firsts = [each for each in offsets if each - 1 not in have]
    lasts = [each for each in offsets if each + 1 not in have]
    spans = [f"{a}-{b}" if b > a else str(a) for a, b in zip(firsts, lasts, strict=True)]
    more = " and more" * (len(spans) > most or len(offsets) >= _MOST_OFFSETS)
    return f"offset{'s' * (len(offsets) > 1)} {', '.join(spans[:most])}{more}"


@dataclass(frozen=True)
class Survey:
    program: Program
    graph: Graph
    observer: Observer
    offsets: Offsets
    quotes: Quotes
    arguments: tuple[str, ...]  # the campaign's
    tests: Mapping[int | None, str]  # the parts of targets' conditions, by block

    def place(self, site: Site) -> str:
        return self.quotes.place(site.file, site.line)

    def is_own(self, site: Site) -> bool:
        """Whether it has a line in the user's code."""
        return bool(site.line) and not is_system_header(self.program.files[site.file])

    def quoted(self, site: Site) -> str:
        return self.quotes.quoted(site.file, site.line)

    def evidence(self, file: int, line: int, text: str, run: Run | None = None) -> Evidence:
        is_short = run and len(run.case.data) <= _LONGEST_SHOWN_INPUT
        return Evidence(
            at=self.quotes.place(file, line),
            source=self.quotes.source(file, line),
            text=text,
            input=run.name if run else None,
            input_hex=run.case.data.hex() if run and is_short else None,
        )

    def arguments_of(self, run: Run) -> tuple[str, ...]:
        return self.arguments if run.case.arguments is None else run.case.arguments

    def with_origin(self, evidence: Evidence, label: int, subject: str = "It") -> Evidence:
        origin = self.observer.sites.origin(label)
        if not origin or not self.is_own(origin):
            return evidence
        text = None
        if origin.kind is Kind.CALL and origin.callee:
            text = f"{subject} comes from {origin.callee}() at {self.place(origin)}."
        elif self.place(origin) != evidence.at:
            verb = "derives from what is" if label & Source.ALTERED else "is"
            text = f"{subject} {verb} set at {self.quoted(origin)}."
        return replace(evidence, set_at=self.place(origin), text=sentences(evidence.text, text))

    def with_feed(
        self,
        evidence: Evidence,
        seen: Observation,
        labels: tuple[int, ...],
        offsets: tuple[int, ...],
    ) -> Evidence:
        """Unchanged if nothing is known to feed it."""
        sources, texts = reduce(or_, labels, 0), []
        if sources & Source.ENVIRONMENT:
            origins = filter(None, map(self.observer.sites.origin, labels))
            name = next((s.names[0] for s in origins if s.kind is Kind.CALL and s.names[0]), None)
            evidence = replace(evidence, fed_by=Feed.ENVIRONMENT, variable=name)
            texts.append(f"the environment variable {name}" if name else "the environment")
        if sources & (Source.NUMBERED | Source.ARGUMENTS):
            number, given = (sources & Source.NUMBERED).bit_length(), self.arguments_of(seen.run)
            is_one = (sources & Source.NUMBERED).bit_count() == 1 and number <= len(given)
            evidence = replace(evidence, fed_by=Feed.ARGUMENTS, argument=number if is_one else None)
            texts.append(
                f"argument {number} (`{given[number - 1]}`)" if is_one else "the arguments"
            )
        if offsets:
            evidence = replace(evidence, fed_by=Feed.INPUT, offsets=offsets[:_MOST_OFFSETS])
            texts.append(f"input {ranges(offsets)}")
        text = f"It is fed by {' and '.join(reversed(texts))}." if texts else None
        return replace(evidence, text=sentences(evidence.text, text))
