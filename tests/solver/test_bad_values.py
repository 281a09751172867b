"""At a target's line the solver asks for the value that makes it go wrong."""

import subprocess

import pytest
from solver_support import Session, build

from qsym_bridge.records import Purpose

# Only a few values of x are bad, and none of them is special.
CASES = {
    "divisor": ("return 1000 / (int)(x - 77);", Purpose.ZERO_DIVISOR),
    "remainder": ("return 1000 % (x ^ 0xabcdef);", Purpose.ZERO_DIVISOR),
    "stack": ("char a[100] = {0}; return a[index];", Purpose.OUT_OF_BOUNDS),
    "below": ("char a[100] = {0}; return a[99 - index];", Purpose.OUT_OF_BOUNDS),
    "global": ("static int a[100]; return a[index] = 1;", Purpose.OUT_OF_BOUNDS),
    "heap": ("short *a = calloc(100, 2); return a[index];", Purpose.OUT_OF_BOUNDS),
    "variable array": ("char a[100 + (x & 0)]; a[index] = 0; return 0;", Purpose.OUT_OF_BOUNDS),
    "small block": ("char *a = malloc(200 - index); return a[100] = 0;", Purpose.OUT_OF_BOUNDS),
    "copy to": ("char a[99]; memcpy(a, big, index); return 0;", Purpose.OUT_OF_BOUNDS),
    "copy from": ("memmove(big, malloc(99), index); return 0;", Purpose.OUT_OF_BOUNDS),
    "fill": ("memset(malloc(99), 0, index); return 0;", Purpose.OUT_OF_BOUNDS),
    "read": ("fread(malloc(99), 1, index, stdin); return 0;", Purpose.OUT_OF_BOUNDS),
    "helper": ("return at(malloc(100), index);", Purpose.OUT_OF_BOUNDS),
    "size": ("char *a = malloc(size); if (a) a[count * 24ul - 1] = 0; return 0;", Purpose.OVERFLOW),
    "product": ("return (int)(x & 0xffff) * 40000;", Purpose.OVERFLOW),
}
PROGRAM = (
    """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static char big[1000];
static int at(const char *p, int i) { return p[i]; }
int main(int argc, char **argv) {
  unsigned raw[2];
  fread(raw, 4, 2, stdin);
  unsigned x = raw[0] * 2654435761u, count = raw[1], size = count * 24;
  int index = x % 101;
  if (!count) return 0;
  switch (atoi(argv[1])) {
"""
    + "".join(
        f"case {number}: {{ {code} }} // {name}.\n"
        for number, (name, (code, _)) in enumerate(CASES.items())
    )
    + "}}\n"
)
SEED = (1).to_bytes(4, "little") * 2 + bytes(200)


@pytest.fixture(scope="module")
def built(module_work):
    subject = build(module_work, "bad.c", PROGRAM)
    checks = ("-fsanitize=address,signed-integer-overflow", "-fno-sanitize-recover=all")
    module_work.tool("clang", "-w", *checks, "bad.c", "-o", "judge")
    return subject, subject.aims(*(f"// {name}." for name in CASES))


def crashes(subject, data):
    command = [subject.work.path / "judge", *subject.program.argv[1:]]
    options = {"ASAN_OPTIONS": "symbolize=0:detect_leaks=0", "UBSAN_OPTIONS": "symbolize=0"}
    return (
        b"Sanitizer" in subprocess.run(command, input=data, capture_output=True, env=options).stderr
    )


@pytest.mark.parametrize("name", CASES)
def test_the_bad_value_is_found(built, name):
    subject, aims = built
    subject = subject.called(list(CASES).index(name), stdin=True)
    assert not crashes(subject, SEED)
    answers = Session(subject).ask(SEED, target_lines=aims[f"// {name}."]["target_lines"])
    assert any(crashes(subject, each.data) for each in answers if each.purpose is CASES[name][1])


def test_other_lines_are_left_alone(built):
    subject, aims = built
    session = Session(subject.called(0, stdin=True))
    answers = session.ask(SEED, target_lines=aims["// remainder."]["target_lines"])
    assert {answer.purpose for answer in answers} == {Purpose.COVERAGE}
