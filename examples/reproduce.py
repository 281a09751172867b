"""Finds inputs for the crashes in a report: python reproduce.py PROG.bc REPORT SEEDS"""

import sys
from pathlib import Path

from leofuzz import api


class Printer(api.Listener):
    def note(self, message: str) -> None:
        print(ascii(message))  # it may hold any text from the report or the program


def main(bitcode: str, report: str, seeds: str) -> int:
    options = api.Options(out=Path("repro-out"), seeds=Path(seeds), arguments=("@@",), time_s=300)
    try:
        result = api.repro(bitcode, report, options, listener=Printer())
    except api.LeoFuzzError as error:
        print(ascii(str(error)), file=sys.stderr)
        return error.exit_status
    for verdict in result.verdicts:
        print(ascii(f"{verdict.subject}: {verdict.outcome}"), verdict.input or "")
    print("The evidence is in", api.report(result.out))
    return result.exit_status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
