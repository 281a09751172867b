"""A version's harnesses, built with libFuzzer as OSS-Fuzz builds them."""

import re
import shutil
import subprocess
from configparser import ConfigParser
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import clean_environment, output_of, require
from benchmarks.pull_requests.trees import FIXED, Tree, fresh

_FLAGS = (
    "-O1 -fno-omit-frame-pointer -gline-tables-only -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION "
    "-fsanitize=address -fsanitize-address-use-after-scope -fsanitize=fuzzer-no-link"
)
_BATCH_S = 60


@dataclass(frozen=True)
class Harness:
    path: Path

    @property
    def _options(self) -> list[str]:
        (own := ConfigParser()).read(self.path.with_suffix(".options"))
        options = {"timeout": "25", "rss_limit_mb": "2560", "close_fd_mask": "3"}
        if (dictionary := self.path.with_suffix(".dict")).exists():
            options["dict"] = dictionary.name
        options |= own.items("libfuzzer") if own.has_section("libfuzzer") else []
        return [f"-{name}={value}" for name, value in options.items()]

    def run(self, *words: str | Path) -> tuple[int, str]:
        """Its exit status, and libFuzzer's and the sanitizer's messages.

        The program's own are dropped: libFuzzer would count the memory that they took here.
        """
        done = subprocess.run(
            [self.path, *self._options, *words],
            cwd=self.path.parent,
            env=clean_environment({}),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
        )
        return done.returncode, done.stderr

    def fault_on(self, path: Path) -> str:
        """Its kind and its function. Empty if there is none."""
        status, text = self.run("-runs=100", path)
        summary = re.findall(r"SUMMARY: \w+: (.*)", text) or [f"exit status {status}"]
        kind = re.sub(r"^\d+ byte.*", "leak", re.split(r" [(/]| \S+:\d| in ", summary[0])[0])
        frames = re.findall(r"(?m)^ +#\d+ \S+ in ([\w:]+).* \S*/pull-requests/\S*:\d", text)
        return " in ".join([kind, *frames[:1]]) if status else ""


@dataclass(frozen=True)
class Version:
    tree: Tree
    branch: str

    @property
    def _folder(self) -> Path:
        return self.tree.root / "libfuzzer" / self.branch

    @property
    def build_s(self) -> float:
        return build_time_s(self._folder)

    def harnesses(self) -> dict[str, Harness]:
        """By name. They are built on the first call."""
        if not (self._folder / "ended").exists():
            self._build()
        names = sorted(each.name for each in self.tree.seeds.iterdir())
        return {name: Harness(self._folder / "out" / name) for name in names}

    def _build(self) -> None:
        source, clang = (
            fresh(self._folder) / self.tree.project.name,
            require("clang-19", "clang-19"),
        )
        self.tree.git(self._folder, "clone", "-b", self.branch, self.tree.repository, source)
        engine = output_of([clang, "-print-file-name=libclang_rt.fuzzer-x86_64.a"]).strip()
        (self._folder / "libFuzzingEngine.a").symlink_to(engine)
        variables = {
            **dict.fromkeys(("SRC", "LIBRARY_PATH"), str(self._folder)),
            **dict.fromkeys(("CFLAGS", "CXXFLAGS"), _FLAGS),
            "CC": clang,
            "CXX": require("clang++-19", "clang-19"),
            "LIB_FUZZING_ENGINE": "-fsanitize=fuzzer",
            "OUT": str(fresh(self._folder / "out")),
        }
        self.tree.step("build", source, variables)
        shutil.rmtree(source)


def build_time_s(work: Path) -> float:
    """From the marks that step.sh has left in $WORK."""
    return (work / "ended").stat().st_mtime - (work / "started").stat().st_mtime


def shared_corpus(tree: Tree) -> Path:
    """As ClusterFuzzLite's batch job and its pruning would leave it, on the fixed version."""
    if (corpus := tree.root / "corpus").exists():
        return corpus
    partial = fresh(tree.root / "corpus.partial")
    for name, harness in Version(tree, FIXED).harnesses().items():
        grown, seeds = fresh(tree.root / "grown"), tree.seeds / name
        limits = (f"-artifact_prefix={fresh(tree.root / 'artifacts')}/", "-timeout=1")
        going_on = ("-fork=1", "-ignore_crashes=1", f"-max_total_time={_BATCH_S}")
        harness.run(*going_on, *limits, "-len_control=0", grown, seeds)
        harness.run("-merge=1", *limits, fresh(partial / name), grown, seeds)
    return partial.rename(corpus)


def corpus_for(tree: Tree, base: str) -> Path:
    """A fresh copy, less the inputs that the base fails on."""
    pruned = tree.root / "libfuzzer" / base / "corpus"
    harnesses = Version(tree, base).harnesses()
    if base == FIXED:
        pruned = shared_corpus(tree)
    elif not pruned.exists():
        partial, artifacts = fresh(pruned.with_suffix(".partial")), fresh(tree.root / "artifacts")
        for name, harness in harnesses.items():
            folders = (fresh(partial / name), shared_corpus(tree) / name)
            harness.run("-merge=1", "-timeout=1", f"-artifact_prefix={artifacts}/", *folders)
        partial.rename(pruned)
    return shutil.copytree(pruned, fresh(tree.root / "run") / "corpus")
