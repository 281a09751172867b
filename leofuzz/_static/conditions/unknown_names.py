"""What to tell a user whose condition has a name that is not there."""

import difflib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._static.conditions.scopes import Scope
from leofuzz._static.conditions.tokens import ConditionError
from leofuzz._text import listed
from leofuzz._user_text import read_user_text

_MOST_NAMES, _MOST_HEADERS = 30, 200
_INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+)')


class UnknownName(ConditionError):
    def __init__(self, name: str, at: int, scope: Scope) -> None:
        super().__init__(name, at)
        self.name, self.scope = name, scope


def choices(wanted: str, names: Sequence[str], heading: str) -> str:
    """The near matches, and then all."""
    by_spelling = {name.rpartition("::")[2].lower(): name for name in reversed(names)}
    near = difflib.get_close_matches(wanted.rpartition("::")[2].lower(), by_spelling, 3, 0.65)
    guess = f"did you mean {' or '.join(by_spelling[each] for each in near)}? "
    start = guess + heading if near else heading.lower()
    return f"{start}: {listed(list(names), _MOST_NAMES) or 'none'}"


def _sources(path: Path, folders: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """The file, and the headers that it includes from beside it or from these folders."""
    paths = [path]
    for each in paths:
        try:
            text = read_user_text(each, "source") if each.is_file() else ""
            yield each, text
            for name in _INCLUDE.findall(text):
                places = (folder / name for folder in (each.parent, *folders))
                header = next(filter(Path.is_file, places), path).resolve()
                if header not in paths and len(paths) < _MOST_HEADERS:
                    paths.append(header)
        except (InputError, OSError):
            continue


def _macro(name: str, file: int, files: Sequence[str]) -> str | None:
    """Where it is defined, and as what."""
    definition = re.compile(rf"(?m)^[ \t]*#[ \t]*define[ \t]+{re.escape(name)}\b.*")
    folders = list(dict.fromkeys(Path(path).parent for path in files))[:_MOST_HEADERS]
    for path, text in _sources(Path(files[file]), folders):
        if match := definition.search(text):
            line = 1 + text.count("\n", 0, match.start())
            return f"{path.name}:{line} has `{' '.join(match[0].split())[:100]}`"
    return None


def explain(error: UnknownName, files: Sequence[str]) -> str:
    name, site = error.name, error.scope.site
    if macro := _macro(name, site.file, files):
        return f"`{name}` is a macro, and bitcode has none; write what it stands for: {macro}"
    later = [each.line for each in site.locals if each.name == name]
    if later:
        cause = f"`{name}` is declared only on line {later[0]}"
    elif name in error.scope.program.functions:
        cause = f"`{name}` is a function, not a variable"
    else:
        cause = f"there is no `{name}` in {site.function} at line {site.line}"
        cause += " (for a macro, write its value)" if name.isupper() else ""
    return f"{cause}; {choices(name, error.scope.names(), 'In scope')}"
