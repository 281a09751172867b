"""`leofuzz ci`, step by step."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import mkdtemp

from leofuzz._build.link_flags import anchor
from leofuzz._campaign.config import check_options
from leofuzz._ci.base import base_bitcode
from leofuzz._ci.building import Build
from leofuzz._ci.checkout import Checkout, diff_of, find_checkout
from leofuzz._ci.corpus import Corpus
from leofuzz._ci.products import Product, products_of
from leofuzz._ci.settings import NAME, NamedProgram
from leofuzz._errors import InputError
from leofuzz._files import write_file
from leofuzz._jobs.patch.job import Patch
from leofuzz._jobs.record import Job
from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._joint.jobs import conclude
from leofuzz._joint.programs import Program, program_at
from leofuzz._joint.rounds import Rounds
from leofuzz._joint.verdicts import JointVerdicts
from leofuzz._listener import Listener
from leofuzz._options import Options
from leofuzz._output.corpus_sync import check_corpus
from leofuzz._output.folder import queue_of
from leofuzz._output.joint_folder import taking
from leofuzz._program.scratch import emptied
from leofuzz._report import sarif, summary
from leofuzz._report.annotations import annotations_of
from leofuzz._schedule.own_strategy import is_own
from leofuzz._text import listed

_WITHOUT_BASE = (
    "The old programs are made by reverting the diff in the new ones. Where that is incomplete, as "
    "for a new harness or a changed build, an old fault that the change could explain fails it."
)


@dataclass(frozen=True)
class Change:
    """What the user has given."""

    base: str
    build: str
    programs: tuple[NamedProgram, ...] = ()
    corpus: Path | None = None
    project: str | None = None
    allows_untested: bool = False


def _anchored(options: Options) -> Options:
    """A program's job runs in the build's folders."""
    strategy = options.strategy
    return replace(
        options,
        out=options.out.resolve(),
        seeds=options.seeds and options.seeds.absolute(),
        generator=options.generator and options.generator.absolute(),
        dictionaries=tuple(map(Path.absolute, options.dictionaries)),
        corpora=tuple(map(Path.absolute, options.corpora)),
        allow_write=tuple(map(Path.absolute, options.allow_write)),
        link_flags=anchor(options.link_flags),
        strategy=str(Path(strategy).absolute()) if strategy and is_own(strategy) else strategy,
    )


def _work_folder(out: Path) -> Path:
    """Scripts leave $WORK and $OUT unquoted, so a space in the path could delete other files."""
    folder = out / "work"
    if re.fullmatch(r"[\w./+-]+", str(folder), re.ASCII):
        if folder.is_symlink():
            folder.unlink()
        return folder
    place = folder.readlink() if folder.is_symlink() else Path()
    is_ours = re.fullmatch(r"/tmp/leofuzz-work-\w+", str(place)) and not place.is_symlink()
    if not (is_ours and place.is_dir() and place.stat().st_uid == os.getuid()):
        if folder.is_dir() and not folder.is_symlink():
            emptied(folder).rmdir()
        folder.unlink(missing_ok=True)
        folder.symlink_to(mkdtemp(prefix="leofuzz-work-", dir="/tmp"))
    return folder.resolve()


@dataclass
class CiJob:
    change: Change
    options: Options
    listener: Listener
    signal_number: int | None = None
    _notes: list[str] = field(default_factory=list)

    def run(self) -> Result:
        checkout, out = find_checkout(), self.options.out
        base = checkout.merge_base(self.change.base)
        self._check()
        with taking(out, "ci"):
            write_file(out / ".gitignore", "*\n")
            for name in (summary.NAME, sarif.NAME):  # a failed build must leave no old verdict
                (out / name).unlink(missing_ok=True)
            folder = _work_folder(out.resolve())
            build = Build(self.change.build, checkout.root, folder, self.change.project)
            result, programs = self._test(checkout, base, build)
            annotations = list(annotations_of(result))
            write_file(out / sarif.NAME, sarif.change_text(annotations, result, checkout.root))
            conclude(result, programs, measures=result.exit_status != 1 and not self.signal_number)
        return result

    def _check(self) -> None:
        """What can be refused before the builds."""
        check_options(self.options)
        if self.change.corpus:
            check_corpus(self.change.corpus, self.options.out)
        own = (path for each in self.change.programs for path in (each.seeds, each.dictionary))
        for path in (*own, self.options.seeds, self.options.generator):
            if path and not path.exists():
                raise InputError(f"{path} does not exist. Check the path.")

    def _copy_working_tree(self, checkout: Checkout, build: Build) -> None:
        build.clear()
        without = [path.resolve() for path in (self.options.out, self.change.corpus) if path]
        checkout.copy_working_tree(build.source, [p for p in without if p != checkout.root])

    def _test(self, checkout: Checkout, base: str, build: Build) -> tuple[Result, list[str]]:
        """With the programs that have had a turn."""
        out, diff = self.options.out, self.options.out.resolve() / "change.diff"
        self._copy_working_tree(checkout, build)
        if not (text := diff_of(build.source, base)).strip():
            headline = f"There is nothing to fuzz: no file differs from the base, {base[:12]}."
            return Result("ci", headline, (), (), 0, out), []
        write_file(diff, text)
        old, failure = self._base(checkout, base, build)
        with self.listener.busy("Building the working tree"):
            self._copy_working_tree(checkout, build)
            build.run("the working tree", out / "build.log")
        programs = list(self._programs(build, old))
        if failure:
            self.listener.warn(f"{failure}\nGoing on without it. {_WITHOUT_BASE}")
            self._notes.append(f"The base did not build; see base.log. {_WITHOUT_BASE}")
        elif new := [each.name for each in programs if not each.old]:
            self._notes.append(f"The base has no {listed(new)}. {_WITHOUT_BASE}")
        return self._fuzz(programs, diff, build.source)

    def _base(
        self, checkout: Checkout, base: str, build: Build
    ) -> tuple[dict[str, bytes], InputError | None]:
        log = self.options.out / "base.log"
        try:
            return base_bitcode(
                checkout, base, build, self.change.programs, log, self.listener
            ), None
        except InputError as failure:
            return {}, failure

    def _programs(self, build: Build, old: dict[str, bytes]) -> Iterator[Program]:
        products, log = products_of(build, self.change.programs), self.options.out / "build.log"
        for each in products.values():
            if each.named and not each.path:
                raise InputError(
                    f"the build has not made {each.named.path or each.named.name}, in $OUT or in "
                    f"the checkout. Check that program in {NAME}. The build's output is in {log}."
                )
        without = [name for name, each in products.items() if not each.bitcode]
        step = f"Have the build use $CC and $CXX. Its output is in {log}."
        if not products:
            raise InputError(
                f"the build has left no program in $OUT. Have it copy the harnesses there, or name "
                f"a program in {NAME}, as in [programs.NAME]. Its output is in {log}."
            )
        if len(without) == len(products) or any(products[name].named for name in without):
            raise InputError(f"there is no bitcode for {listed(without)}. {step}")
        if without:
            self._notes.append(f"Without bitcode, so not fuzzed: {listed(without)}. {step}")
        for name, each in products.items():
            if each.bitcode:
                yield self._program(name, each, build, old.get(name))

    def _program(self, name: str, product: Product, build: Build, old: bytes | None) -> Program:
        assert product.bitcode
        named, options = product.named or NamedProgram(name), _anchored(self.options)
        dictionaries = [path.absolute() for path in [named.dictionary] if path]
        options = replace(options, arguments=named.args)
        options = replace(options, dictionaries=(*options.dictionaries, *dictionaries))
        seeds = [path.absolute() for path in [named.seeds] if path]
        program = program_at(name, product.bitcode, options, seeds)
        before = build.folder / "base" / name / product.bitcode.name
        if old:
            before.parent.mkdir(parents=True)
            before.write_bytes(old)
        is_harness = b"LLVMFuzzerTestOneInput" in product.bitcode.read_bytes()
        corpus = self._corpus(name)
        return replace(
            program,
            more_seeds=(*program.more_seeds, *(corpus.seeds if corpus else ())),
            working_folder=product.bitcode.parent if is_harness else build.source,
            old=before if old else None,
            is_optional=not (is_harness or product.named),
        )

    def _corpus(self, name: str) -> Corpus | None:
        return Corpus(self.change.corpus.absolute() / name) if self.change.corpus else None

    def _fuzz(self, programs: list[Program], diff: Path, source: Path) -> tuple[Result, list[str]]:
        def asked(program: Program) -> Patch:
            corpus = self._corpus(program.name)
            return Patch(
                diff,
                program.old,
                tries_seeds=False,
                seeks_regression_tests=True,
                earlier_failures=corpus.failures if corpus else (),
                takes_before=False,
            )

        counts = {each.name: len(queue_of(each.options.out)) for each in programs}
        rounds = Rounds(Job.PATCH, programs, asked, self.options, self.listener)
        rounds.run()
        self.signal_number = rounds.signal_number
        for name, standing in rounds.standings.items():
            if (corpus := self._corpus(name)) and not standing.record.unfuzzed:
                try:
                    corpus.update(standing.result, counts[name])
                except OSError as error:
                    self.listener.warn(
                        f"only reading the corpus {corpus.folder}: {error.strerror}."
                    )
        joint = JointVerdicts(rounds, self.options.out)
        result = joint.of_change(self._notes, allows_untested=self.change.allows_untested)
        verdicts = tuple(_in_repository(each, source) for each in result.verdicts)
        return replace(result, verdicts=verdicts), list(rounds.standings)


def _in_repository(verdict: Verdict, source: Path) -> Verdict:
    """With its place as the repository has it, or with none."""
    if verdict.outcome is Outcome.NOT_IN_PROGRAM:
        return replace(verdict, place=f"{verdict.subject}:1")
    path, _, line = verdict.place.rpartition(":")
    is_inside = path and (real := Path(path).resolve()).is_relative_to(source)
    return replace(verdict, place=f"{real.relative_to(source)}:{line}" if is_inside else "")
