"""Which command lines to try on top of one that is stuck, and in what order.

Work is queued with a rank, and the lowest is done first. The ranks are guesses.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations
from typing import Protocol

from leofuzz._program.arguments import ANY_NUMBER, SCRATCH_PATH, Arguments
from leofuzz._program.invocation import INPUT_MARK
from leofuzz._schedule.target_sequences import Mask
from leofuzz._search.arguments.comparisons import MARK, NUMBER_MARK, Arity, Comparisons
from leofuzz._search.arguments.names import Names
from leofuzz._search.arguments.progress import Progress
from leofuzz._search.arguments.trials import Trial, Trials
from leofuzz._search.arguments.vocabulary import Option, Slot, Vocabulary, slots_of

FIRST, LAST = -100, 10
_SUGGESTED, _GUESS, _STUDY, _OTHER_INPUT, _OTHER_SLOT, _LONG_SHOT = -10, 2, 1, 3, 4, 5
_MOST_VALUES, _MOST_REPEATS, _MOST_CONTRASTS = 64, 5, 6
_MOST_COMBINED, _MOST_BLIND_PAIRED, _MOST_BLIND_TRIPLED = 8, 24, 10
_USUAL_NUMBERS = (*range(10), 16, 64, 100, 1000)
_LARGEST_NUMBER = 1 << 31

Form = Callable[[str], Arguments]  # an option with a value


class Agenda(Protocol):
    trials: Trials
    vocabulary: Vocabulary
    progress: Progress
    has_evidence: bool

    @property
    def wanted(self) -> Mask: ...

    def later(self, rank: float, work: Callable[[], object]) -> None: ...

    def attempt(self, spellings: Sequence[Arguments], data: bytes) -> None:
        """Runs the first. If that gets further than any run, the others may do better still."""


def _near(numbers: Iterable[int]) -> list[str]:
    near = (n + step for n in numbers for step in (0, 1, -1))
    return [str(n) for n in dict.fromkeys(near) if 0 <= n < _LARGEST_NUMBER]


@dataclass
class Experiments:
    agenda: Agenda
    base: Arguments
    inputs: list[bytes]
    goals: Mask
    _options: dict[str, Option] = field(default_factory=dict)
    _marked: dict[tuple[Slot, int], Comparisons] = field(default_factory=dict)  # by their dashes
    _guards: set[int] = field(default_factory=set)  # blocks
    _influential: list[Arguments] = field(default_factory=list)  # they change what guards compare

    def start(self) -> None:
        self._slots = slots_of(self.base)
        self._usual = self.agenda.trials.calibrate(self.base, self.inputs[0])
        for slot in self._slots:
            self.agenda.later(FIRST, partial(self._ask, slot))
        self.agenda.later(FIRST, self._plan)

    def _log(self, arguments: Arguments) -> Comparisons:
        return self.agenda.trials.log(arguments, self.inputs[0])

    def _ask(self, slot: Slot) -> None:
        for dashes in (2, 1, 0):
            log = self._marked[slot, dashes] = self._log(slot.filled("-" * dashes + MARK))
            self._learn(slot, (Option(w, False, arity) for w, arity in log.declared.items()))
            self._learn(slot, self.agenda.vocabulary.accepted(log, self._usual, dashes))

    def _learn(self, slot: Slot, options: Iterable[Option]) -> None:
        for option in options:
            if self.agenda.vocabulary.allows(option.word):
                known = self._options.setdefault(option.word, option)
                if known.is_guess and not option.is_guess:
                    known = self._options[option.word] = option
                if known.is_guess == option.is_guess and slot not in known.slots:
                    known.slots.append(slot)

    def _plan(self) -> None:
        """A program that has no options has cost a few runs of the comparing executable by now."""
        marked, has_table = self._marked, bool(self._usual.declared)
        for slot in self._slots:
            if marked[slot, 1].path != marked[slot, 0].path and not has_table:
                self._learn(slot, self.agenda.vocabulary.guesses(list(self._options)))
                break
        last = Slot(self.base, ())
        changes = [] if marked[last, 0].path == self._usual.path else [last.filled(SCRATCH_PATH)]
        for slot in (slot for slot in self._slots if slot.replaces):
            changes.append(slot.filled())
            if slot.after and INPUT_MARK not in slot.after[0]:
                changes.append((*slot.before, *slot.after[1:]))
        if not self._options and not changes:
            return
        self._survey_base()
        for change in changes:
            self._try_on_inputs(0, [change])
        flags = [each for word, each in self._options.items() if f"-{word}" not in self._options]
        for option in sorted(flags, key=self._rank):
            self._plan_option(option)
        self.agenda.later(_LONG_SHOT, partial(self._combine_blindly, flags))

    def _survey_base(self) -> None:
        """Puts the input that gets furthest first, and sees what is in its way."""
        agenda, wanted = self.agenda, self.agenda.wanted & self.goals

        def worth(trial: Trial) -> int:
            return int(agenda.progress.of(trial.probes)[wanted].sum())

        runs = [agenda.trials.run(self.base, data) for data in self.inputs]
        runs.sort(key=worth, reverse=True)
        if runs[0].data != self.inputs[0]:
            self._usual = agenda.trials.calibrate(self.base, runs[0].data)
        self.inputs = [run.data for run in runs]
        self._guards, steps = agenda.progress.obstacles(runs[0].probes, wanted)
        self._names = Names(agenda.vocabulary.plan, steps)
        self._at_guards = self._usual.last_at(self._guards)

    def _rank(self, option: Option) -> float:
        return _SUGGESTED * self._names.likeness(option.word) + _GUESS * option.is_guess

    def _plan_option(self, option: Option) -> None:
        rank = self._rank(option)
        if not option.word.startswith("-"):
            option.slots.sort(key=lambda slot: not slot.replaces)
        if option.arity is not Arity.VALUE and not option.word.endswith("="):
            self._try(rank, option, (option.word,), is_thorough=not option.is_guess)
        self.agenda.later(rank + _STUDY, partial(self._study, rank, option))

    def _try(
        self, rank: float, option: Option, words: Arguments, *, is_thorough: bool = True
    ) -> None:
        slots = dict.fromkeys([*option.slots, *self._slots])
        spellings = [slot.filled(*words) for slot in slots]
        if not is_thorough:
            self.agenda.later(rank, partial(self.agenda.attempt, spellings, self.inputs[0]))
            return
        self._try_on_inputs(rank, spellings)
        for at in range(1, len(option.slots)):
            turned = [*spellings[at:], *spellings[:at]]
            self.agenda.later(
                rank + _OTHER_SLOT, partial(self.agenda.attempt, turned, self.inputs[0])
            )

    def _try_on_inputs(self, rank: float, spellings: Sequence[Arguments]) -> None:
        for at, data in enumerate(self.inputs):
            later = _OTHER_INPUT + at / len(self.inputs) if at else 0
            self.agenda.later(rank + later, partial(self.agenda.attempt, spellings, data))

    def _study(self, rank: float, option: Option) -> None:
        """Whether it is one at all, whether a guard feels it, and which values it takes."""
        word, slot = option.word, option.slots[0]
        unknown = self._marked[slot, min(len(word) - len(word.lstrip("-")), 2)]
        if option.arity is not Arity.VALUE and not word.endswith("="):
            alone = self._log(slot.filled(word))
            is_felt = self._note_influence((word,), slot, alone)
            if option.is_guess and not is_felt and len(alone) == len(unknown):
                del self._options[word]
                return
            if option.is_guess:
                self._try(rank, option, (word,))
        if not word.startswith("-"):  # a subcommand may have its own
            self._find_values(rank, option, lambda value: (word, value), is_sure=False)
        elif option.arity is not Arity.FLAG:
            self._find_forms(rank, option)

    def _find_forms(self, rank: float, option: Option) -> None:
        word = option.word
        glue = "" if word.endswith("=") or len(word) == 2 else "="
        joined = partial(self._find_values, rank, option, lambda value: (word + glue + value,))
        if option.arity is Arity.JOINED_VALUE or word.endswith("="):
            joined()
        elif option.arity is Arity.VALUE or self._takes_next_word(option):
            self._find_values(rank, option, lambda value: (word, value))
        if option.arity is None and not word.endswith("="):
            self.agenda.later(rank + _OTHER_SLOT, partial(joined, is_sure=False))

    def _takes_next_word(self, option: Option) -> bool:
        """If not, the program takes that for another option."""
        slot = option.slots[0]
        as_option = self._marked[slot, 1].sites_of_mark(self._usual)
        after = self._log(slot.filled(option.word, f"-{MARK}")).sites_of_mark(self._usual)
        return 2 * len(as_option & after) < len(as_option) or not as_option

    def _find_values(
        self, rank: float, option: Option, form: Form, *, is_sure: bool = True
    ) -> None:
        slot, vocabulary = option.slots[0], self.agenda.vocabulary
        log, alone = self._log(slot.filled(*form(MARK))), self._marked[slot, 0]
        known = {e.word for e in vocabulary.accepted(alone, self._usual, 0) if not e.is_guess}
        found = [
            each
            for each in vocabulary.accepted(log, self._usual, 0)
            if each.word not in known and each.word[:1] != "-" and vocabulary.allows(each.word)
        ]
        if not is_sure:  # the mark's letters were taken for more options
            found = [each for each in found if not each.is_guess]
        ranks = {each.word: self._rank(each) for each in sorted(found, key=self._rank)[::-1]}
        log = self._log(slot.filled(*form(str(NUMBER_MARK))))
        compared = log.numbers_for(NUMBER_MARK, self._usual)
        is_felt = self._note_influence(form(str(NUMBER_MARK)), slot, log, combines=False)
        if compared or is_felt:
            wanted = [n for each in (*compared.values(), *self._at_guards.values()) for n in each]
            ranks |= dict.fromkeys(map(str, _USUAL_NUMBERS), _OTHER_INPUT)
            ranks |= dict.fromkeys(_near(wanted)[:_MOST_VALUES], _STUDY)
        certain = [each for each in found if not each.is_guess]
        unlikely = _GUESS * bool(certain or compared) if is_sure else _LONG_SHOT
        ranks = dict.fromkeys((SCRATCH_PATH, INPUT_MARK, ANY_NUMBER), unlikely) | ranks
        for value in sorted(ranks, key=ranks.__getitem__)[:_MOST_VALUES]:
            is_thorough = is_sure or ranks[value] < _LONG_SHOT
            self._try(rank + _STUDY + ranks[value], option, form(value), is_thorough=is_thorough)
        for each in certain[:_MOST_COMBINED]:
            words = form(each.word)
            self.agenda.later(rank + _OTHER_INPUT, partial(self._feel, words, slot))

    def _feel(self, words: Arguments, slot: Slot) -> None:
        self._note_influence(words, slot, self._log(slot.filled(*words)))

    def _note_influence(
        self, words: Arguments, slot: Slot, log: Comparisons, *, combines: bool = True
    ) -> bool:
        """A guard such as `level > 2` or `flags == 7` may need it twice, or with others."""
        now = log.last_at(self._guards)
        if now == self._at_guards or now.keys() != self._at_guards.keys():
            return False
        self.agenda.has_evidence |= any(now[site] != self._at_guards[site] for site in self._steady)
        if combines and len(self._influential) < _MOST_COMBINED:
            groups = [words * count for count in range(2, _MOST_REPEATS + 1)]
            groups += [(*other, *words) for other in self._influential]
            groups += [(*a, *b, *words) for a, b in combinations(self._influential, 2)]
            self._influential.append(words)
            for group in groups:
                self._try_together(_STUDY, slot, group)
        return True

    @cached_property
    def _steady(self) -> set[int]:
        """The guards' sites at which no other input has made a difference."""
        data, half = self.inputs[0], len(self.inputs[0]) // 2
        inverted = bytes(byte ^ 0xFF for byte in data)
        others = [
            *self.inputs[1:_MOST_CONTRASTS],
            inverted,
            data[:half] + inverted[half:],
            data * 2,
        ]
        steady = set(self._at_guards)
        for other in others:
            seen = self.agenda.trials.log(self.base, other).last_at(self._guards)
            steady -= {site for site in seen if seen[site] != self._at_guards.get(site)}
        return steady

    def _try_together(self, rank: float, slot: Slot, words: Arguments) -> None:
        self.agenda.later(rank, partial(self.agenda.attempt, [slot.filled(*words)], self.inputs[0]))

    def _combine_blindly(self, options: Sequence[Option]) -> None:
        """For options that set a variable only together, far from the guard."""
        flags = [
            each
            for each in sorted(options, key=self._rank)
            if each.word in self._options and each.word[0] == "-" and each.arity is not Arity.VALUE
        ]
        for size, most in ((2, _MOST_BLIND_PAIRED), (3, _MOST_BLIND_TRIPLED)):
            for group in combinations(flags[:most], size):
                words = tuple(each.word for each in group)
                self._try_together(_LONG_SHOT + size, group[0].slots[0], words)
