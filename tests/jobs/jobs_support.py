"""The programs and the golden reports that the jobs' tests share."""

from pathlib import Path

from leofuzz import api

REPORTS = Path(__file__).with_name("reports")
PROGRAMS = Path(__file__).parent.parent / "programs"
REPEATABLE = ("-s", 1, "-t", 5000, "--no-concolic")


def golden(name):
    return (REPORTS / f"{name}.txt").read_text()


def line_of(source, marker):
    lines = (PROGRAMS / source).read_text().split("\n")
    [number] = [n for n, line in enumerate(lines, start=1) if line.endswith(f"// {marker}")]
    return number


def compiled(work, source, **settings):
    work.write(source, (PROGRAMS / source).read_bytes())
    return work.bitcode(source, **settings)


def options(work, execs, out="out", **more):
    settings = {"random_seed": 1, "time_limit_ms": 5000, "concolic": False, **more}
    return api.Options(out=work.path / out, execs=execs, **settings)
