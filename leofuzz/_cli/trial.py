"""The tiny campaign of `leofuzz doctor`, from the compiler to a confirmed crash."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from leofuzz._build.build import StaticOptions, build
from leofuzz._campaign import start
from leofuzz._errors import LeoFuzzError, ToolError
from leofuzz._listener import Listener, Silence
from leofuzz._options import Options
from leofuzz._output.status import Status, TargetState

# Only the solver gets past the check in good time.
_PROGRAM = """\
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  unsigned key[2] = {0};
  FILE *file = fopen(argv[1], "rb");
  if (file && fread(key, 1, sizeof key, file) && (key[0] * 2654435761u ^ key[1] * 40503u) == 7)
    abort();
}
"""
_TARGET = "trial.c:7"
_TIME_S = 60
_COMPILER = "import sys; from leofuzz._wrapper.main import cc; sys.exit(cc())"


class _Warnings(Silence):
    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    def warn(self, message: str) -> None:
        self._listener.warn(message)


def _campaign(folder: Path, listener: Listener) -> Status:
    (folder / "trial.c").write_text(_PROGRAM)
    (folder / "targets").write_text(_TARGET)
    command = [sys.executable, "-P", "-c", _COMPILER, "trial.c", "-o", "trial"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise ToolError(f"leofuzz-cc says: {done.stderr.strip()[-2000:]}")
    static = StaticOptions(folder / "trial.bc", folder / "build")
    build(static, folder / "targets", listener, lambda _: None, ())
    options = Options(
        out=folder / "out", arguments=("@@",), time_s=_TIME_S, random_seed=1, minimise=False
    )
    ending = start.fuzz(static.folder, options, listener, lambda _: None)
    if ending.signal_number:
        raise KeyboardInterrupt
    return ending.status


def run_trial(listener: Listener) -> Status:
    """Raises ToolError unless it finds its crash."""
    with TemporaryDirectory(prefix="leofuzz-") as folder, listener.busy("Running a tiny campaign"):
        try:
            status = _campaign(Path(folder), _Warnings(listener))
        except LeoFuzzError as error:
            raise ToolError(f"a tiny campaign fails here: {error}") from None
    if status.targets[0].state is not TargetState.TRIGGERED:
        raise ToolError(
            f"a tiny campaign has not confirmed its crash in {_TIME_S} s. Mend what it has warned "
            "of, or else report this."
        )
    return status
