"""The layout of the work folder."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.checkouts import Checkout
from benchmarks.commands import own_command
from benchmarks.recipes import Program


@dataclass(frozen=True)
class Workspace:
    """One program's part of the work folder. Builds hold its path, so it cannot be moved."""

    work: Path
    program: Program
    checkout: Checkout | None = None  # The LeoFuzz to measure, if not the installed one.

    def command(self, name: str = "leofuzz") -> str:
        return self.checkout.command(name) if self.checkout else own_command(name)

    @property
    def root(self) -> Path:
        return self.work / self.program.name

    @property
    def source(self) -> Path:
        return self.root / "source"

    @property
    def seeds(self) -> Path:
        return self.root / "seeds" if self.program.source_seeds else self.program.seeds

    @property
    def prefix(self) -> Path:
        return self.root / "prefix"

    @property
    def bitcode(self) -> Path:
        if self.checkout and self.checkout.needs_own_bitcode:
            return self.root / f"program-{self.checkout.commit}.bc"
        return self.root / "program.bc"

    @property
    def judge(self) -> Path:
        return self.root / "judge"

    def tree(self, product: Path) -> Path:
        """The copy of the source in which `product` is built, and which its debug info names."""
        return self.root / "trees" / product.stem

    def dictionary(self, product: str) -> Path:
        return self.root / f"{product}.dict"

    def log(self, step: str) -> Path:
        return self.root / "logs" / f"{step}.log"

    def campaign(self, label: str) -> Path:
        return self.root / "campaigns" / label
