"""Makefiles and their kin: which edits leave every compile as it was."""

import re
from collections.abc import Sequence
from pathlib import Path

from leofuzz._targets.diffs import ChangedFile, Hunk

BUILD_FILE = re.compile(
    r"(GNU)?[Mm]akefile.*|CMakeLists\.txt|meson(\.build|\.options|_options\.txt)|configure(\.\w+)?"
    r"|BUILD(\.\w+)?|Kbuild|SCons\w+|.*\.(mk|mak|am|ac|m4|cmake|bzl|gni?|gypi?|pr[io]|sh)"
    r"|[\w.-]*(flags|FLAGS)(\.txt)?"
)
_DIRECTIVE = r"\s*(?:define|undef|include|if|ifn?def|elif|else|endif|cmakedefine\w*)\b"
_COMMENT = re.compile(rf"(?:^|\s)(?:#(?!{_DIRECTIVE}|\[=*\[|\]=*\])|dnl\b).*")
_WORD = re.compile(r"(?:\$\([^()]*\)|[^\s,'\"\\()])+")
_WARNING = re.compile(r"(?<![\w-])-(?:W(?![lpa],)[\w=+-]*|w|pedantic[\w-]*)(?![\w,-])")
_VERSION = re.compile(r"version|^\s*(?:AC_INIT|project)\s*\(", re.IGNORECASE)
_DEFINE = re.compile(r"-D|-std|definitions", re.IGNORECASE)
_CODE_NAME = re.compile(r"[^-][^=]*\.(c|cc|cpp|cxx|h|hh|hpp|hxx|l?o|obj|\$\(OBJEXT\))")
_LIST = re.compile(r"\s*(\w+\s*\+=|target_sources\(\w+ \w+|list\(APPEND \w+|\S+\.l?o\s*:)")


def stem(name: str) -> str:
    return Path(name).name.partition(".")[0]


class FileLists:
    def __init__(self, changes: Sequence[ChangedFile]) -> None:
        come = {c.name for c in changes if c.is_renamed or not c.old_path}
        gone = {c.old_path for c in changes if c.old_path and (c.is_renamed or not c.path)}
        self._gone = set(map(stem, gone))
        names = (Path(name).name for name in come | gone)
        self._others = {name for name in names if "." in name and not BUILD_FILE.fullmatch(name)}

    def is_all_that_changes(self, hunks: Sequence[Hunk]) -> bool:
        """Apart from comments, layout, warnings and the version.

        A source that leaves a list must leave the tree too.
        """
        old, new = (
            [word for hunk in hunks for line in hunk.side(mark) for word in self._words(line)]
            for mark in "-+"
        )
        dropped = {stem(word) for word in set(old) - set(new) if _CODE_NAME.fullmatch(word)}
        old, new = ([word for word in side if not self._is_file(word)] for side in (old, new))
        return old == new and dropped <= self._gone

    def _is_file(self, word: str) -> bool:
        return bool(_CODE_NAME.fullmatch(word)) or Path(word).name in self._others

    def _words(self, line: str) -> list[str]:
        line = _WARNING.sub("", _COMMENT.sub("", line))
        if _VERSION.search(line) and not _DEFINE.search(line):
            line = re.sub(r"\d+", "0", line)
        names = _WORD.findall(line, start.end()) if (start := _LIST.match(line)) else []
        return names if names and all(map(self._is_file, names)) else _WORD.findall(line)
