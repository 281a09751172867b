"""The files that a run of clang reads, from the rule that it writes for make."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leofuzz._wrapper.command import Command
from qsym_bridge.linux import memfd_create

_DESCRIPTOR = 50  # clang copies its flags into the object, which should not vary


def parse(rule: bytes) -> list[str]:
    first = os.fsdecode(rule).replace("\\\n", " ").partition("\n")[0]
    words = re.findall(r"(?:\\ |[^ ])+", first.partition(": ")[2])
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words]


@contextmanager
def scratch_rule() -> Iterator[Path | None]:
    """A file in memory that child processes can write. None where /proc is not mounted."""
    memory = memfd_create("rule")
    descriptor = fcntl.fcntl(memory, fcntl.F_DUPFD, _DESCRIPTOR)
    os.close(memory)
    try:
        path = Path(f"/proc/self/fd/{descriptor}")
        yield path if path.exists() else None
    finally:
        os.close(descriptor)


def flags_for(rule: Path | None) -> tuple[str, ...]:
    return ("-MD", "-MF", str(rule)) if rule else ()


def can_add_rule(command: Command) -> bool:
    """Whether the command writes none of its own, and preprocesses exactly one file."""
    has_own = command.last(r"-M.*|-Wp,.*-M.*|--write-(user-)?dependencies|-dependency-file")
    source, *others = command.inputs
    is_preprocessed = source.name.endswith((".i", ".ii")) or source.language.endswith("output")
    return not (has_own or others or is_preprocessed)


def users_rule(command: Command, output: Path) -> Path | None:
    """The one that the command itself writes, if that leaves out no header of the project's."""
    kind = command.last(r"-MM?D")
    hides_headers = command.has("-MMD") and command.last(r"-(cxx-)?isystem.*|-idirafter.*")
    if not kind or hides_headers or command.last(r"-Wp,.*-M.*") or len(command.inputs) > 1:
        return None
    names = ["".join(each)[3:] for each in command.options if each[0].startswith("-MF")]
    return Path(names[-1]) if names else output.with_suffix(".d")
