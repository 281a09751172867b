"""A WorkerConfig with the files that it names, for a machine that lacks our file system."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import leofuzz
from leofuzz._digests import digest_of
from leofuzz._errors import InputError
from leofuzz._program.invocation import Invocation, split_path
from leofuzz._resources import source_digest
from leofuzz._schedule import own_strategy
from leofuzz._search.worker_config import WorkerConfig

MOST_ARGUMENT_MB = 256
_LIBRARY = re.compile(r"(?m)^\s*(\S+) => (/.+) \(0x[0-9a-f]+\)$")
_OF_GLIBC = re.compile(r"lib(c|m|mvec|dl|rt|pthread|resolv|util|anl)\.so")  # fit only their loader
_LOCAL = ("/dev", "/proc", "/sys")  # every machine has its own


def release_digest() -> str:
    """Workers exchange pickles and share memory with the program, so all must be one release."""
    sources = sorted(Path(leofuzz.__file__).parent.rglob("*.py"))
    return digest_of(source_digest("include"), *(path.read_bytes() for path in sources))


@dataclass(frozen=True)
class Bundle:
    config: WorkerConfig
    # These paths are relative to the folder that it is unpacked in.
    files: dict[str, bytes]
    folders: tuple[str, ...]
    places: dict[str, str]  # by the text that the config has for each
    relative_paths: tuple[Path, ...]  # in the arguments, as they are on the sending machine


def _moved(path: str | Path) -> str:
    return f"root{os.path.normpath(Path(path).absolute())}"


def _travels(path: str) -> bool:
    """A device does not, nor text that only looks like a path."""
    is_local = any(map(Path(path).is_relative_to, _LOCAL)) and not path.startswith("/dev/shm/")
    is_path = os.path.lexists(path) or os.path.lexists(Path(path).parent)
    return is_path and not is_local and Path(path).parent != Path("/")


def _relative_paths(invocation: Invocation) -> Iterator[Path]:
    """Those in the arguments that exist, but not the working folder itself, which may be huge."""
    folder = Path(invocation.folder)
    for argument in invocation.arguments:
        for text in {argument, argument.partition("=")[2], re.sub(r"^-[A-Za-z]", "", argument)}:
            path = os.path.normpath(folder / text)
            if (
                not text.startswith("/")
                and os.path.lexists(path)
                and not folder.is_relative_to(path)
            ):
                yield Path(path)


def _working_folder(bundle: Bundle, unpacked: Path) -> str:
    """The real one, where the machine has it. The other holds only what the arguments name."""
    real = bundle.config.invocation.folder
    is_here = os.path.lexists(real) and all(map(os.path.lexists, bundle.relative_paths))
    return real if is_here else str(unpacked / _moved(real))


def _libraries(executable: Path) -> Iterator[tuple[str, Path]]:
    listed = subprocess.run(["ldd", executable], capture_output=True, check=False).stdout
    for name, path in _LIBRARY.findall(os.fsdecode(listed)):
        if not _OF_GLIBC.match(name):
            yield Path(name).name, Path(path)


def _argument_files(named: list[Path]) -> Iterator[Path]:
    total = 0
    for root in named:
        for path in filter(Path.is_file, root.rglob("*") if root.is_dir() else [root]):
            if (total := total + path.stat().st_size) > MOST_ARGUMENT_MB << 20:
                raise InputError(
                    f"with {root}, the files in the program's arguments are over the "
                    f"{MOST_ARGUMENT_MB} MB that --ray ships. Name fewer."
                )
            yield path


def pack(config: WorkerConfig) -> Bundle:
    built = config.executables
    executables = [built.fuzz, built.compare, *filter(None, [built.trace])]
    paths = (parts[1] for parts in map(split_path, config.invocation.arguments) if parts)
    texts = list(filter(_travels, paths))
    relative = tuple(_relative_paths(config.invocation))
    named = [*map(Path, texts), *relative]
    own = [config.strategy_name] if own_strategy.is_own(config.strategy_name) else []
    own += [str(config.options.generator)] if config.options.generator else []
    shipped = (*executables, *map(Path, own), *_argument_files(named))
    sources = {_moved(path): path for path in shipped}
    sources |= {f"lib/{name}": path for each in executables for name, path in _libraries(each)}
    folders = (_moved(path if path.is_dir() else path.parent) for path in named)
    places = {text: _moved(text) for text in (*map(str, executables), *own, *texts)}
    files = {name: path.read_bytes() for name, path in sources.items()}
    return Bundle(config, files, (*folders, _moved(config.invocation.folder)), places, relative)


def unpack(bundle: Bundle, folder: Path) -> tuple[WorkerConfig, dict[str, str]]:
    """The config, as it holds here, and the environment for its workers."""
    for name in bundle.folders:
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, content in bundle.files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o700)

    config = bundle.config
    moved = {name: folder / place for name, place in bundle.places.items()}

    def argument(text: str) -> str:
        before, path = split_path(text) or ("", "")
        return f"{before}{moved[path]}" if path in moved else text

    built = config.executables
    fuzz, compare = moved[str(built.fuzz)], moved[str(built.compare)]
    invocation = replace(
        config.invocation,
        arguments=tuple(map(argument, config.invocation.arguments)),
        folder=_working_folder(bundle, folder),
    )
    here = replace(
        config,
        executables=replace(built, fuzz=fuzz, compare=compare, trace=moved.get(str(built.trace))),
        invocation=invocation,
        options=replace(config.options, generator=moved.get(str(config.options.generator))),
        strategy_name=str(moved.get(config.strategy_name, config.strategy_name)),
    )
    search_path = filter(None, (str(folder / "lib"), os.environ.get("LD_LIBRARY_PATH")))
    return here, {**os.environ, "LD_LIBRARY_PATH": ":".join(search_path)}
