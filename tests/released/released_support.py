"""What record.py asks of the release, and the tests ask of today's LeoFuzz: public names only."""

import dataclasses
import enum
import inspect
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leofuzz import api, strategy

JOBS = ("repro", "patch", "verify")
CAMPAIGNS = ("fuzz", *JOBS)  # each is also the name of its OUT
FEDATA = ("fedata", "generate", "-o", "generated", "--paths", "9", "--magic", "1", "--decoys", "1")


def unpack(folder: Path) -> None:
    archive = Path(__file__).with_name("folders.tar.xz")
    subprocess.run(["tar", "--touch", "--no-same-owner", "-xf", archive], cwd=folder, check=True)


def run_job(job: str, execs: int) -> api.Result:
    """Starts or resumes the job in the working folder."""
    options = api.Options(
        out=Path(job), seeds=Path("seeds"), arguments=("@@",), execs=execs, random_seed=1
    )
    options = dataclasses.replace(options, concolic=False, crashes_only=True)
    if job == "repro":
        return api.repro("new.bc", "crash.txt", options)
    if job == "patch":
        return api.patch("new.bc", "change.diff", options, before="old.bc", crashes=["known"])
    return api.verify("new.bc", "warnings.txt", options)


def verdicts_of(result: api.Result) -> dict[str, Any]:
    rows = [[v.subject, v.outcome, v.finding, v.input and str(v.input)] for v in result.verdicts]
    return {"exit_status": result.exit_status, "verdicts": rows}


def key_paths(value: Any, prefix: str = "") -> set[str]:
    """A JSON document's keys, such as `.targets[].state`."""
    if isinstance(value, list):
        return {path for each in value for path in key_paths(each, f"{prefix}[]")}
    if not isinstance(value, dict):
        return set()
    paths = {f"{prefix}.{key}": each for key, each in value.items()}
    return set(paths).union(*(key_paths(each, path) for path, each in paths.items()))


def json_keys(path: Path) -> list[str]:
    return sorted(key_paths(json.loads(path.read_text())))


def _parameters(name: str, function: Any) -> Iterator[str]:
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = "by name" if each.kind is each.KEYWORD_ONLY else f"at {place}"
        default = each.default.value if isinstance(each.default, enum.Enum) else each.default
        if default is each.empty:
            yield f"{name}({each.name}) {where}"
        else:
            shown = "its defaults" if dataclasses.is_dataclass(default) else repr(default)
            yield f"{name}({each.name}={shown}) {where}"


def _members(name: str, value: type) -> Iterator[str]:
    if issubclass(value, enum.Enum):
        yield from (f"{name}.{each.name} = {each.value}" for each in value)
    elif issubclass(value, BaseException):
        yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-1])
    elif dataclasses.is_dataclass(value):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(value))
    else:
        yield from (f"{name}.{member}" for member in dir(value) if not member.startswith("_"))


def python_names() -> list[str]:
    """One line for each thing that a script may rely on."""
    lines = []
    for module in (api, strategy):
        for short_name in module.__all__:
            name, value = f"{module.__name__}.{short_name}", getattr(module, short_name)
            lines += [name, *(_members(name, value) if inspect.isclass(value) else ())]
            if inspect.isfunction(value) or value in (api.Options, strategy.Strategy):
                lines += _parameters(name, value)
    return lines
