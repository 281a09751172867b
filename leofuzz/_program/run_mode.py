"""What an oracle, or the engine, asks of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from leofuzz._build.executables import CONFIRMING, Variant


@dataclass(frozen=True, kw_only=True)
class RunMode:
    """How a run differs from a plain one that ends at its first crash."""

    build: Variant = CONFIRMING  # of a fresh run
    asan_options: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)  # of the environment
    hidden_variables: frozenset[str] = frozenset()  # of the user's environment
    reports_all_checks: bool = False  # of UBSan: the tolerated ones too, and it goes on after each
    aborts_hang: bool = False  # at the time limit, so that the sanitizer prints the stack

    def with_asan_options(self, **options: str) -> "RunMode":
        return replace(self, asan_options={**self.asan_options, **options})


PLAIN = RunMode()
