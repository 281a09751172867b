"""A folder in which a project is built as its user would build it."""

import os
import re
import subprocess
import sys
from pathlib import Path

from leofuzz._build.link_inputs import read_link_inputs
from leofuzz._toolchain.llvm import CHOICE_VARIABLE

MAIN = """
    #include <stdio.h>
    int answer(void);
    int main(void) { return printf("%d\\n", answer()) < 0; }
    """
ANSWER = "int answer(void) { return 42; }\n"
ANSWER_ASSEMBLY = """
    .text
    .globl answer
    answer: movl $42, %eax
    ret
    .section .note.GNU-stack, "", @progbits
    """


class Project:
    def __init__(self, work, files=None):
        self.work, self.path = work, work.path
        self.env = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            CHOICE_VARIABLE: str(work.toolchain.config),
            "CC": "leofuzz-cc",
            "CXX": "leofuzz-c++",
            "CLANG": str(work.toolchain.tool("clang")),
            **{name: os.environ[name] for name in ("HOME", "XDG_CACHE_HOME") if name in os.environ},
        }
        for name, content in {"main.c": MAIN, "answer.c": ANSWER, **(files or {})}.items():
            work.write(name, content)

    def attempt(self, script):
        command = ["bash", "-ec", script]
        return subprocess.run(command, cwd=self.path, env=self.env, capture_output=True, text=True)

    def sh(self, script):
        done = self.attempt(script)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "leofuzz-cc: " not in done.stderr, done.stderr
        return done.stdout

    def ir(self, program="p"):
        return self.work.toolchain.require("llvm-dis", [self.path / f"{program}.bc", "-o", "-"])

    def functions(self, program="p"):
        return set(re.findall(r"(?m)^define [^@]*@([\w.]+)\(", self.ir(program)))

    def output(self, program="p"):
        """What the program prints; P.bc, with only what it remembers, must print the same."""
        toolchain, bitcode = self.work.toolchain, self.path / f"{program}.bc"
        link_inputs = read_link_inputs(bitcode, self.path)
        link_inputs.write_files(toolchain)
        flags = ["-w", "-fPIE", bitcode, *link_inputs.link_line, "-o", self.path / "again"]
        self.work.tool("clang", *flags)
        printed = self.sh(f"./{program}")
        assert self.sh("./again") == printed
        return printed.strip()
