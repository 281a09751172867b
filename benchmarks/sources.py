"""Source trees from Debian, fetched by apt without touching the system's apt state."""

import hashlib
import shutil
from pathlib import Path

from benchmarks.commands import output_of, require, run_logged
from benchmarks.errors import BenchmarkError, SourceUnavailableError
from benchmarks.recipes import Archive, Source
from benchmarks.workspace import Workspace


def fetch_source(space: Workspace) -> None:
    """Leave the verified source, with only the kept patches, in `space.source`."""
    source = space.program.source
    if source is None or space.source.exists():
        return
    partial = space.source.with_suffix(".partial")
    unpack_source(source, partial, space.work, space.log("unpack"))
    if space.program.recipe.needs_autoreconf:
        autoreconf = require("autoreconf", "autoconf automake libtool")
        run_logged([autoreconf, "-fi"], space.log("unpack"), partial)
    for seed in space.program.source_seeds:
        space.seeds.mkdir(exist_ok=True)
        shutil.copy(partial / seed, space.seeds)
    partial.rename(space.source)


def unpack_source(source: Source, tree: Path, work: Path, log: Path) -> None:
    """Its archives are kept beside the tree."""
    downloads = tree.with_name("downloads")
    downloads.mkdir(parents=True, exist_ok=True)
    if not all((downloads / archive.name).exists() for archive in source.archives):
        _download(source, work / "apt", downloads, log)
    for archive in source.archives:
        _verify(archive, downloads)
    _unpack(source, downloads, tree, log)


def _download(source: Source, apt_state: Path, downloads: Path, log: Path) -> None:
    """Ask each suite by itself: apt gives up on the first that lists a file it does not hold."""
    parts = () if source.debian else ("--tar-only",)
    version = f"{source.package}={source.version}"
    get = ("source", "--download-only", "--only-source", *parts, version)
    for entry in _source_entries(source.suite):
        try:
            apt = _private_apt(entry, apt_state)
            run_logged([*apt, "update"], log, downloads)
            run_logged([*apt, *get], log, downloads)
        except BenchmarkError:
            continue
        return
    raise SourceUnavailableError(
        f"no configured Debian suite gave {source.package} {source.version} (see {log}). "
        f"Put {' and '.join(each.name for each in source.archives)} in {downloads} and run again."
    )


def _source_entries(suite: str | None) -> list[str]:
    """A `deb-src` line for each of this machine's Debian suites, or for `suite` on its mirrors."""
    if shutil.which("apt-get") is None:
        raise SourceUnavailableError("apt-get is missing. Run the benchmark on Debian 12.")
    entry = f"deb-src $(REPO_URI) {suite or '$(RELEASE)'} main"
    listing = output_of(["apt-get", "indextargets", "--format", entry, "Origin: Debian"])
    entries = sorted({line for line in listing.splitlines() if line.startswith("deb-src ")})
    if not entries:
        raise SourceUnavailableError("apt knows no Debian suite. Run: sudo apt-get update")
    return entries


def _private_apt(entry: str, apt_state: Path) -> list[str]:
    """An apt-get command that knows only `entry` and writes only below `apt_state`."""
    state = apt_state / hashlib.sha256(entry.encode()).hexdigest()[:12]
    for folder in ("lists/partial", "cache", "parts"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    (state / "sources.list").write_text(entry + "\n")
    # The system's update hooks would refresh its own caches, and need root to do so.
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    (state / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    return [
        "apt-get",
        f"--config-file={state / 'apt.conf'}",
        f"-oDir::Etc::SourceList={state / 'sources.list'}",
        f"-oDir::Etc::SourceParts={state / 'parts'}",
        f"-oDir::State::Lists={state / 'lists'}",
        f"-oDir::Cache={state / 'cache'}",
    ]


def _verify(archive: Archive, downloads: Path) -> None:
    path = downloads / archive.name
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    if digest != archive.sha256:
        raise SourceUnavailableError(
            f"{path} has SHA-256 {digest}, not the pinned {archive.sha256}. "
            "Delete it and run again."
        )


def _unpack(source: Source, downloads: Path, tree: Path, log: Path) -> None:
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir()
    untar = (require("tar", "tar"), "--no-same-owner", "-xf")
    run_logged([*untar, downloads / source.upstream.name, "--strip-components=1"], log, tree)
    if source.debian:
        run_logged([*untar, downloads / source.debian.name], log, tree)
    for patch in source.kept_patches:
        run_logged([require("patch", "patch"), "-p1", "-i", f"debian/patches/{patch}"], log, tree)
