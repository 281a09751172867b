"""Decides how the program's process is set up, for the engine, the solver and fresh runs alike."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from leofuzz._program.containment import restrictions_of
from leofuzz._program.invocation import INPUT_MARK, Invocation
from leofuzz._program.own_locale import without_pythons_locale
from leofuzz._program.run_mode import PLAIN, RunMode
from leofuzz._program.sanitizers import INPUT_VARIABLE, sanitizer_variables
from leofuzz._program.secret_values import without_marks
from leofuzz._program.supervisor import Restrictions, SupervisedProcess, supervisor_command
from leofuzz._program.view import view_variables


@dataclass(frozen=True)
class Launcher:
    executable: Path
    invocation: Invocation
    folder: Path  # the scratch folder, which holds the input and all that is written
    mode: RunMode = PLAIN
    writable: Path | None = None  # a folder around that one, if the process needs more
    largest_file_mb: int = 0  # 0: no limit

    @property
    def input_path(self) -> Path:
        return self.folder / self.invocation.input_name

    @property
    def working_folder(self) -> Path:
        given = self.invocation.folder
        return Path(given) if given and os.access(f"{given}/", os.X_OK) else self.folder

    @property
    def argv(self) -> list[str]:
        arguments, path = self.invocation.arguments, str(self.input_path)
        words = (each.replace(INPUT_MARK, path) for each in arguments)
        name, values = (
            self.invocation.path or self.invocation.name,
            {**os.environ, **self.mode.variables},
        )
        return [name, *(without_marks(each, values) for each in words)]

    @property
    def environment(self) -> dict[str, str]:
        # The sanitizer would read LSAN_OPTIONS after its own, and let them win.
        hidden = {"LSAN_OPTIONS", *self.mode.hidden_variables}
        users = without_pythons_locale(os.environ)
        inherited = {key: value for key, value in users.items() if key not in hidden}
        given = inherited | sanitizer_variables(self.invocation, self.mode)
        return {
            **given,
            **view_variables(self.invocation, self.executable, self.folder, given),
            "PWD": str(self.working_folder),
            "TMPDIR": str(self.folder),
            INPUT_VARIABLE: str(self.input_path),
        }

    @property
    def restrictions(self) -> Restrictions:
        writable = self.writable or self.folder
        return restrictions_of(self.invocation, writable, self.largest_file_mb << 20)

    def command(self) -> list[str]:
        """For the C engine, which starts the process itself and gives it its input."""
        return supervisor_command(self.restrictions, self.executable, self.argv)

    def start(self, stdin: IO[bytes], output: IO[bytes]) -> SupervisedProcess:
        return SupervisedProcess(
            self.restrictions,
            self.executable,
            self.argv,
            cwd=self.working_folder,
            env=self.environment,
            streams=(stdin, output, output),
        )
