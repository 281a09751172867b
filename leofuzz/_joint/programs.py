"""A job's programs, each with the files that OSS-Fuzz keeps beside a harness."""

import configparser
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._options import Options
from leofuzz._output.joint_folder import PROGRAMS_FOLDER
from leofuzz._program.sanitizers import is_users_to_set
from leofuzz._static.bitcode import locate
from leofuzz._user_text import read_user_text

_OFF = ("0", "false", "no")


@dataclass(frozen=True)
class Program:
    name: str  # also of its folders
    bitcode: Path
    options: Options
    more_seeds: tuple[Path, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)  # of its environment
    working_folder: Path = Path()
    old: Path | None = None  # its bitcode without the patch
    is_optional: bool = False  # nobody has said that it can be fuzzed


def _read_options(path: Path) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, inline_comment_prefixes=("#", ";")
    )
    lines = read_user_text(path, "the options").splitlines() if path.is_file() else []
    try:
        parser.read_string("\n".join(map(str.strip, lines)), path.name)
    except configparser.Error as error:
        raise InputError(
            f"{' '.join(str(error).split())}. Write {path.name} as [libfuzzer], and then lines "
            "such as max_len = 4096."
        ) from None
    return {name.lower(): dict(parser[name]) for name in parser.sections()}


def _number(flags: Mapping[str, str], name: str, path: Path) -> int:
    """0 if it is not set, as for libFuzzer."""
    text = flags.get(name, "0")
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise InputError(f"{name} is {text!r} in {path.name}. Write a whole number.")
    return int(text)


def program_at(name: str, bitcode: Path, options: Options, seeds: Sequence[Path] = ()) -> Program:
    """`options` are the job's, and outrank those in P.options. `seeds` are its own."""
    path, stem = bitcode.with_suffix(".options"), bitcode.stem
    sections = _read_options(path)
    flags, asan = sections.get("libfuzzer", {}), sections.get("asan", {})
    dictionaries = [bitcode.parent / flags.get("dict", "").strip("\"'"), path.with_suffix(".dict")]
    archives = filter(Path.is_file, [bitcode.with_name(f"{stem}_seed_corpus.zip")])
    all_seeds = [*seeds, *archives, *filter(None, [options.seeds])]
    longest = options.longest_input_bytes
    memory_mb = _number(flags, "malloc_limit_mb", path) or _number(flags, "rss_limit_mb", path)
    has_leaks = any(each.get("detect_leaks", "").lower() in _OFF for each in (flags, asan))
    own = replace(
        options,
        out=options.out / PROGRAMS_FOLDER / name,
        seeds=next(iter(all_seeds), None),
        dictionaries=(*options.dictionaries, *filter(Path.is_file, dict.fromkeys(dictionaries))),
        longest_input_bytes=min(longest, _number(flags, "max_len", path) or longest),
        time_limit_ms=options.time_limit_ms or 1000 * _number(flags, "timeout", path) or None,
        memory_limit_mb=options.memory_limit_mb or memory_mb or None,
        leaks=options.leaks and not has_leaks,
    )
    kept = [f"{key}={value}" for key, value in asan.items() if is_users_to_set(key)]
    variables = {"ASAN_OPTIONS": ":".join([*kept, os.environ.get("ASAN_OPTIONS", "")])}
    return Program(name, bitcode, own, tuple(all_seeds[1:]), variables if kept else {})


def given_programs(paths: Sequence[Path], options: Options) -> list[Program]:
    """A second program of one name gets a number."""
    programs, counts = [], Counter[str]()
    for path in {locate(path).resolve(): locate(path) for path in paths}.values():
        if not path.is_file():
            raise InputError(f"{path} does not exist. Check the path.")
        counts[path.stem] += 1
        name = path.stem + f"-{counts[path.stem]}" * (counts[path.stem] > 1)
        programs.append(program_at(name, path, options))
    return programs
