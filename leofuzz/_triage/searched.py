"""Decides what a fault under searched arguments owes to them."""

from dataclasses import dataclass, replace

from leofuzz._program.arguments import Arguments, has_made_up_value, simplest
from leofuzz._program.invocation import TestCase
from leofuzz._triage.candidate import Candidate
from leofuzz._triage.oracles import ORACLES
from leofuzz._triage.reproducer import ReproducedCrash, Reproducer

_UNRELATED_INPUTS = (b"", b"Any text, 42 bytes long, will do as well.\n")


@dataclass(frozen=True)
class SearchedFault:
    reproducer: Reproducer
    candidate: Candidate
    seen: ReproducedCrash

    @property
    def _own(self) -> Arguments:
        return self.reproducer.runner.invocation.arguments

    def _case(self, arguments: Arguments) -> TestCase:
        is_searched = arguments != self._own
        return replace(self.candidate.case, arguments=arguments, is_searched=is_searched)

    def _shows(self, case: TestCase) -> bool:
        """After the program has turned to its input."""
        runner, oracle, wanted = self.reproducer.runner, self.candidate.oracle, self.seen
        run = runner.run(case, ORACLES[oracle].mode(runner.invocation), watch_input=True)
        return run.read_input and any(
            each.is_like(wanted) and each.attribution.matches == wanted.attribution.matches
            for each in self.reproducer.crashes_in(run, case, oracle, self.candidate.passed)
        )

    def simplest_case(self) -> TestCase | None:
        """None if the arguments alone are to blame: the fault comes before the input is read, or
        has to do with a value that LeoFuzz has made up, and comes with any input."""
        found = self.candidate.case
        assert found.arguments is not None
        runner = self.reproducer.runner
        mode = ORACLES[self.candidate.oracle].mode(runner.invocation)
        arguments = simplest(self._own, found.arguments, lambda a: self._shows(self._case(a)))
        case = self._case(arguments)
        if arguments == found.arguments and not runner.run(case, mode, watch_input=True).read_input:
            return None
        others = (replace(case, data=data) for data in _UNRELATED_INPUTS)
        is_doubtful = has_made_up_value(self._own, arguments)
        return None if is_doubtful and all(map(self._shows, others)) else case
