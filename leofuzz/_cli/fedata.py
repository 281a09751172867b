"""The `leofuzz fedata` commands."""

import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from leofuzz._cli.terminal import say
from leofuzz._errors import InputError
from leofuzz._fedata import features
from leofuzz._fedata.features import Features
from leofuzz._files import write_file
from leofuzz._records import to_json
from leofuzz._text import printable

_PATH = click.Path(path_type=Path)
_DEFAULTS = Features()


def _count(name: str, least: int, most: int, meaning: str) -> Callable[[Any], Any]:
    default = getattr(_DEFAULTS, name.removeprefix("--").replace("-", "_"))
    kind = click.IntRange(least, most)
    return click.option(
        name, type=kind, default=default, show_default=True, metavar="N", help=meaning
    )


def _cwes(text: str) -> tuple[int, ...]:
    words = text.upper().replace("CWE-", "").replace(",", " ").split()
    if not words or not all(word.isdecimal() and len(word) < 9 for word in words):
        raise click.BadParameter(f"{text!r} is no list of CWE numbers. Write, say, 761,122.")
    return tuple(map(int, words))


@click.group()
def fedata() -> None:
    """Generate C programs whose bugs are exactly as hard as you ask."""


@fedata.command()
@click.option("-o", "--output", type=_PATH, required=True, metavar="DIR")
@_count("--paths", 2, features.MOST_PATHS, "Distinct series of outcomes of the input conditions.")
@_count("--magic", 0, features.MOST_PATHS, "Magic values on the bug paths.")
@_count("--magic-bytes", 1, features.LONGEST_MAGIC_BYTES, "The length of each.")
@_count("--checksums", 0, features.MOST_PATHS, "Checksums on the bug paths.")
@_count("--checksum-bits", *features.CHECKSUM_BITS, "The width of each.")
@_count("--bugs", 1, features.MOST_TARGETS, "Each has one path.")
@_count("--decoys", 0, features.MOST_TARGETS, "Targets that look like bugs and are none.")
@_count("--dataflow", 1, features.MOST_PATHS, "Conditions on the longest bug path.")
@click.option("--cwe", "cwes", type=_cwes, multiple=True, metavar="N,...", help="Kinds of bug.")
@click.option("--skeleton", metavar="NAME|FILE", help="Default: a shipped one, by the seed.")
@click.option("--seed", type=int, default=_DEFAULTS.seed, metavar="N", help="The random seed.")
def generate(
    output: Path, skeleton: str | None, cwes: tuple[tuple[int, ...], ...], **counts: Any
) -> None:
    """Write program.c, targets.txt, manifest.json and a witness for each bug."""
    from leofuzz._fedata import generation

    asked = Features(cwes=sum(cwes, ()) or _DEFAULTS.cwes, **counts)
    manifest = generation.generate(asked, skeleton, output)
    for label, targets in (("bug", manifest.bugs), ("decoy", manifest.decoys)):
        for each in targets:
            say(f"{each.target}  {label}, CWE-{each.cwe}; conditions: {len(each.conditions)}")
    source, listed = (
        shlex.quote(str(output / name))
        for name in (generation.PROGRAM_NAME, generation.TARGETS_NAME)
    )
    say(f"Next: leofuzz-cc {source} -o program && leofuzz static program --targets {listed}")


@fedata.command()
@click.argument("bitcode", type=_PATH)
@click.option("-o", "--output", type=_PATH, metavar="FILE", help="Default: standard output.")
@click.option("--credit", metavar="TEXT", help="Whose program it is. Default: its name.")
def extract(bitcode: Path, output: Path | None, credit: str | None) -> None:
    """Take a skeleton from a program: its calls and its nesting, with no names or data."""
    from leofuzz._cli.display import build_listener
    from leofuzz._fedata import extraction

    if output and output.exists():
        raise InputError(f"{output} exists. Remove it, or choose another -o.")
    if output and not output.parent.is_dir():
        raise InputError(f"there is no folder {output.parent}. Make it, or choose another -o.")
    skeleton = extraction.extract(bitcode, credit, build_listener())
    if output:
        write_file(output, to_json(skeleton, indent=1))
        say(f"Wrote {output}. Functions: {len(skeleton.functions)}.")
    else:
        say(to_json(skeleton, indent=1).rstrip())


def _files(paths: tuple[Path, ...]) -> Iterator[Path]:
    for path in paths:
        yield from sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]


@fedata.command()
@click.argument("folder", metavar="DIR", type=_PATH)
@click.argument("inputs", metavar="INPUT...", type=_PATH, nargs=-1, required=True)
def check(folder: Path, inputs: tuple[Path, ...]) -> None:
    """Say which bug's conditions each input meets. A folder stands for its files."""
    from leofuzz._fedata.manifest import read_manifest

    manifest = read_manifest(folder)
    for path in _files(inputs):
        with path.open("rb") as file:
            bug = manifest.bug_of(file.read(manifest.input_bytes))
        verdict = f"{bug.target} (CWE-{bug.cwe})" if bug else "no bug"
        say(f"{printable(str(path), keep='')}: {verdict}")
