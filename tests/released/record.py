"""Runs under the release, in a folder that holds commands.c. record.sh sets that up."""

import difflib
import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from released_support import CAMPAIGNS, FEDATA, JOBS, json_keys, python_names, run_job, verdicts_of

from leofuzz._cli.main import leofuzz as root_command

SOURCE = Path("commands.c")
RELEASED_DOCS = Path("../source/docs")
STUB = b"#!/bin/sh\necho 'This stands in for an executable of the release.' >&2\nexit 99\n"
EXECS = 30_000


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def place(marker: str) -> str:
    [number] = [n for n, line in enumerate(SOURCE.read_text().split("\n"), 1) if marker in line]
    return f"{SOURCE}:{number}"


def build_both_versions() -> None:
    """The patch adds an overflow, and only moves the division by zero to another input."""
    old = SOURCE.read_text()
    new = old.replace("in[0] % 16", "in[0] % 17").replace("(in[1] - 'z')", "(in[1] - 'y')")
    for name, text in (("old", old), ("new", new)):
        SOURCE.write_text(text)
        run("leofuzz-cc", "-g", SOURCE, "-o", name)
        Path(name).unlink()
    lines = (text.splitlines(keepends=True) for text in (old, new))
    diff = difflib.unified_diff(*lines, f"a/{SOURCE}", f"b/{SOURCE}")
    Path("change.diff").write_text("".join(diff))


def write_inputs() -> None:
    Path("seeds").mkdir()
    for seed in ("La", "Dab", "Ra", "Sab", "Aa", "Ea"):
        Path("seeds", seed).write_text(seed)
    Path(shutil.copytree("seeds", "more-seeds"), "hang").write_text("Son")
    Path("known").write_text("Daz")
    lines = enumerate(SOURCE.read_text().split("\n"), 1)
    targets = [f"{SOURCE}:{number}" for number, line in lines if "// TARGET" in line]
    Path("targets.txt").write_text("\n".join([*targets, "missing.c:1", ""]))
    warnings = {
        "in[0] / (": "Division by zero [core.DivideZero]",
        "with no bug": "Dereference of null pointer [core.NullDereference]",
        "no input reaches": "Dereference of null pointer [core.NullDereference]",
        "nothing calls": "Division by zero [core.DivideZero]",
    }
    rows = (f"{place(marker)}:3: warning: {text}\n" for marker, text in warnings.items())
    Path("warnings.txt").write_text("".join(rows))


def status(out: str) -> Any:
    return json.loads(run("leofuzz", "status", out, "--json"))


def record_campaigns() -> None:
    """Leaves what the release said of each in expected.json."""
    run("leofuzz", "static", "new.bc", "--targets", "targets.txt", "-o", "build")
    options = ("-i", "more-seeds", "-s", "1", "-E", str(3 * EXECS), "-j", "2")
    run("leofuzz", "fuzz", "build", "-o", "fuzz", *options, "--", "@@")
    [finding] = [f for f in status("fuzz")["findings"] if f["kind"] == "heap-use-after-free"]
    report = Path("fuzz", finding["input"]).with_name("report.txt")
    Path("crash.txt").write_bytes(report.read_bytes())
    expected = {job: verdicts_of(run_job(job, EXECS)) for job in JOBS}
    expected = {out: {**expected.get(out, {}), "status": status(out)} for out in CAMPAIGNS}
    Path("expected.json").write_text(json.dumps(expected))


def check_neutral(path: Path, data: bytes, checkout: Path) -> None:
    if path.suffix == ".bc":
        data += run("llvm-dis-19", path, "-o", "-").encode()
    for private in (f"{Path.home()}/", str(checkout), socket.gethostname()):
        if re.search(rb"(?<!\w)" + re.escape(private.encode()), data):
            sys.exit(f"{path} holds {private}, which is this machine's. Nothing is recorded.")


def pack(archive: Path) -> None:
    """Executables have megabytes, so each becomes a stub under its own name."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz") as tar:
        for path in sorted(Path().rglob("*")):
            data = b"" if path.is_dir() else path.read_bytes()
            data = STUB if data.startswith(b"\x7fELF") else data
            check_neutral(path, data, archive.parents[2])
            entry = tarfile.TarInfo(str(path))
            entry.type = tarfile.DIRTYPE if path.is_dir() else tarfile.REGTYPE
            entry.size, entry.mode = len(data), path.stat().st_mode & 0o755
            tar.addfile(entry, io.BytesIO(data))
    archive.write_bytes(packed.getvalue())


def commands(command: click.Command, name: str = "") -> Iterator[tuple[str, list[str]]]:
    """Each option as `-s --spelling`, or `--spelling choice|choice`."""
    options = [each for each in command.params if isinstance(each, click.Option)]
    choices = ("|".join(getattr(each.type, "choices", ())) for each in options)
    yield name, [" ".join([*o.opts, c]).strip() for o, c in zip(options, choices, strict=True)]
    for word, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{name} {word}".strip())


def documented_strategies() -> list[str]:
    table = (RELEASED_DOCS / "strategies.md").read_text().split("|---|---|---|\n")[1]
    cells = [row.split("|")[1] for row in table.split("\n\n")[0].split("\n")]
    return re.findall("`(.+?)`", " ".join(cells))


def documented_settings() -> list[str]:
    section = (RELEASED_DOCS / "algorithms.md").read_text().split("## Settings")[1].split("##")[0]
    return re.findall(r"`([a-z][a-z0-9_]*)`", section)


def interface() -> dict[str, Any]:
    run("leofuzz", *FEDATA)
    return {
        "commands": dict(commands(root_command)),
        "strategies": documented_strategies(),
        "settings": documented_settings(),
        "manifest.json": json_keys(Path("generated/manifest.json")),
        "python": python_names(),
    }


def main(destination: Path) -> None:
    build_both_versions()
    write_inputs()
    record_campaigns()
    pack(destination / "folders.tar.xz")
    (destination / "interface.json").write_text(json.dumps(interface(), indent=1) + "\n")


if __name__ == "__main__":
    main(Path(os.environ["DESTINATION"]))  # an argument would show in fuzzer_setup
