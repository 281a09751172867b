"""Holds what z3 makes of each operation's term against what the processor computes."""

import itertools
import random
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import z3
from solver_support import PATIENT, build, toolchain_of

from leofuzz._toolchain import llvm
from qsym_bridge.evaluation import Unsupported, evaluate
from qsym_bridge.terms import Terms
from qsym_bridge.trace import ARITHMETIC, codes

WIDTHS = (1, 8, 13, 16, 24, 32, 48, 64, 65, 128)
BINARY = ("add", "sub", "mul", "and", "or", "xor")
PREDICATES = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
INTRINSICS = ("umin", "umax", "smin", "smax", "uadd.sat", "sadd.sat", "usub.sat", "ssub.sat")
OVERFLOWS = ("uadd", "sadd", "usub", "ssub", "umul", "smul")
OPERAND_BYTES = 16


def operations(bits):
    """Each is the result's width, and IR that computes %r from %a, %b and %c."""
    t = f"i{bits}"

    def call(name, *operands, result=t, into="%r"):
        return f"{into} = call {result} @llvm.{name}.{t}({', '.join(operands)})"

    a, b, c = f"{t} %a", f"{t} %b", f"{t} %c"
    # With constants too, since those are what the runtime folds.
    for operands in ("%a, %b", "%a, %a", "%a, 0", "%a, 1", "%a, -1", "1, %a"):
        yield from ((bits, f"%r = {op} {t} {operands}") for op in BINARY)
    for operands in ("%a, %b", "%a, 0", "%a, 1"):
        yield from ((1, f"%r = icmp {op} {t} {operands}") for op in PREDICATES)
    yield from ((1, f"%x = icmp {op} {a}, %b; %r = xor i1 %x, 1") for op in PREDICATES)
    yield bits, f"%x = add {a}, 1; %y = add {b}, -1; %r = sub {t} %x, %y"
    yield 1, f"%x = add {a}, 1; %r = icmp eq {t} %x, 0"
    yield bits, f"%x = icmp slt {a}, %b; %r = select i1 %x, {a}, {c}"
    yield bits, f"%r = select i1 false, {a}, {c}"
    for other in WIDTHS:
        for cast in ("zext", "sext") if other > bits else ("trunc",) if other < bits else ():
            first = f"%x = {cast} {a} to i{other}"
            yield other, first.replace("%x", "%r")
            yield 1, f"{first}; %r = icmp ne i{other} %x, -1"
            yield bits, f"{first}; %r = {'trunc' if other > bits else 'sext'} i{other} %x to {t}"
    if bits == 1:
        return
    if bits >= 16:  # fields whose other bits are known to be 0
        word = f"%x = and {a}, 63; %y = and {b}, 15; %z = shl {t} %y, 6; %w = add {t} %x, %z"
        for op in ("lshr", "ashr", "and", "add", "mul", "xor"):
            for constant in (5, 6, 10, 15):
                yield bits, f"{word}; %v = {op} {t} %w, {constant}; %r = lshr {t} %v, 4"
        for op, constant in itertools.product(PREDICATES, (0, 2, 3, 4, -1)):
            yield 1, f"%x = and {a}, 3; %r = icmp {op} {t} %x, {constant}"
    # The operands are kept from what is undefined.
    for op in ("udiv", "urem", "sdiv", "srem"):
        yield bits, f"%x = and {b}, -4; %y = or {t} %x, 2; %r = {op} {a}, %y"
    for op in ("shl", "lshr", "ashr"):
        yield bits, f"%x = urem {b}, {bits}; %r = {op} {a}, %x"
        yield bits, f"%r = {op} {a}, 3"
    yield from ((bits, call(name, a, b)) for name in INTRINSICS)
    # LLVM 14 miscompiles a funnel shift of an odd width unless its count has been masked.
    for name in ("fshl", "fshr"):
        yield bits, f"%x = and {c}, 255; {call(name, a, b, f'{t} %x')}"
    yield from ((bits, call(name, a, "i1 false")) for name in ("abs", "ctlz", "cttz"))
    yield from ((bits, call(name, a)) for name in ("ctpop", "bitreverse"))
    if bits % 16 == 0:
        yield bits, call("bswap", a)
    pair = f"{{{t},i1}}"
    for name in OVERFLOWS:
        both = call(f"{name}.with.overflow", a, b, result=pair, into="%x")
        yield bits, f"{both}; %r = extractvalue {pair} %x, 0"
        yield 1, f"{both}; %r = extractvalue {pair} %x, 1"


def module_text(cases):
    """`each` gives every result to `show`, and the operands reach it through memory and a call."""
    lines, declarations = [], set()
    for number, (bits, result_bits, code) in enumerate(cases):
        t = f"i{bits}"
        for result, name, arguments in re.findall(r"call (\S+) (@\S+)\((.*?)\)", code):
            types = ", ".join(argument.split()[0] for argument in arguments.split(", "))
            declarations.add(f"declare {result} {name}({types})")
        lines += [f"define i{result_bits} @f{number}({t} %a, {t} %b, {t} %c) {{", *code.split("; ")]
        lines += [f"ret i{result_bits} %r", "}"]
    lines += ["declare void @show(i64, i64)", "define void @each() {"]
    for bits in WIDTHS:
        for name in "abc":
            lines.append(f"%{name}{bits}.whole = load i128, i128* @{name}, align 1")
            cast = "trunc" if bits < 128 else "bitcast"
            lines.append(f"%{name}{bits} = {cast} i128 %{name}{bits}.whole to i{bits}")
    for n, (bits, result_bits, _) in enumerate(cases):
        operands = ", ".join(f"i{bits} %{name}{bits}" for name in "abc")
        lines += [
            f"%r{n} = call i{result_bits} @f{n}({operands})",
            f"%w{n} = {'zext' if result_bits < 128 else 'bitcast'} i{result_bits} %r{n} to i128",
            f"%s{n} = lshr i128 %w{n}, 64",
            f"%l{n} = trunc i128 %w{n} to i64",
            f"%h{n} = trunc i128 %s{n} to i64",
            f"call void @show(i64 %l{n}, i64 %h{n})",
        ]
    lines += ["ret void", "}", *(f"@{name} = external global i128" for name in "abc")]
    return "\n".join([*lines, *sorted(declarations)]) + "\n"


# Asks the runtime for each result's term, and prints it beside the value.
MAIN = r"""
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>
unsigned __int128 a, b, c;
static FILE *out;
uint32_t lf_shadow_load(const void *address, size_t size);
void each(void);
void show(uint64_t low, uint64_t high) {
  uint64_t halves[2] = {low, high};
  fprintf(out, "%u %lx%016lx\n", lf_shadow_load(halves, 16), high, low);
}
int main(void) {
  out = fopen("../results", "w");
  read(0, &a, 16), read(0, &b, 16), read(0, &c, 16);
  each();
}
"""


def operand(rng):
    bits = rng.choice(WIDTHS)
    edge = rng.choice([0, 1, -1, 1 << bits - 1, (1 << bits - 1) - 1, 1 << bits // 2])
    value = rng.choice([edge, edge, rng.getrandbits(128), rng.getrandbits(bits)])
    return (value % (1 << 128)).to_bytes(OPERAND_BYTES, "little")


def inputs(count):
    rng = random.Random(1)
    yield operand(rng) * 3
    yield from (b"".join(operand(rng) for _ in "abc") for _ in range(count - 1))


def results(subject, data):
    """The run, and each result's term and value."""
    run = subject.run(data, replace(PATIENT, trace_records=1 << 20))
    assert (run.status, run.is_cut, run.stale) == (0, False, 0)
    rows = (subject.program.scratch.parent / "results").read_text().splitlines()
    return run, [(int(term), int(value, 16)) for term, value in map(str.split, rows)]


def as_arguments(terms, chosen):
    """The terms under one z3 function, where a formula would compare each with `#b1`."""
    head, _, tail = terms.formula(chosen, -1, 1 << 30).partition("(and true ")
    arguments = tail.replace("(= ", "").replace(" #b1)", "")
    function = f"(declare-fun results ({'(_ BitVec 128)' * len(chosen)}) Bool)"
    return z3.parse_smt2_string(f"{function}{head}(results {arguments}")[0]


@pytest.mark.parametrize("major", [14, 19, 22])
def test_terms_compute_what_the_program_does(work, major):
    """The terms come from one run, and must predict the others."""
    work.toolchain = toolchain_of(major)
    widths = WIDTHS if major == llvm.PREFERRED_MAJOR else (13, 32, 128)
    cases = [(bits, *operation) for bits in widths for operation in operations(bits)]
    work.write("main.c", MAIN)
    work.write("operations.ll", module_text(cases))
    work.bitcode("main.c", "operations.ll", output="both.bc")
    subject = build(work, "all.bc", (work.path / "both.bc").read_bytes())

    first, *others = inputs(24)
    run, shown = results(subject, first)
    terms = Terms(run.trace)
    distinct = sorted({term for term, _ in shown})
    whole = as_arguments(terms, distinct)
    for data in (first, *others):
        values = [(z3.BitVec(f"b{at}", 8), z3.BitVecVal(byte, 8)) for at, byte in enumerate(data)]
        numbers = z3.simplify(z3.substitute(whole, *values)).children()
        predicted = dict(zip(distinct, (number.as_long() for number in numbers), strict=True))
        wrong = [
            (bits, code, hex(predicted[term]), hex(value))
            for (bits, _, code), (term, _), (_, value) in zip(
                cases, shown, results(subject, data)[1], strict=True
            )
            if predicted[term] != value
        ]
        assert not wrong, data.hex()


def test_evaluation_without_z3_gives_the_traced_values(work):
    cases = [(bits, *operation) for bits in (13, 32, 64) for operation in operations(bits)]
    work.write("main.c", MAIN)
    work.write("operations.ll", module_text(cases))
    work.bitcode("main.c", "operations.ll", output="both.bc")
    subject = build(work, "all.bc", (work.path / "both.bc").read_bytes())
    evaluated = set()
    for data in inputs(6):
        trace = results(subject, data)[0].trace
        terms, columns = Terms(trace), dict(enumerate(np.array([list(data)], np.uint64).T))
        for term in np.flatnonzero(trace.records["bits"]).tolist():
            steps = terms.steps([term], -1, 1 << 30)
            with suppress(Unsupported):
                value = int(trace.records["low"][term]) % 2 ** steps[-1].bits
                assert evaluate(steps, columns)[term].tolist() == [value], steps[-1]
                evaluated.add(steps[-1].op)
    wanted = (*set(ARITHMETIC) - {"SDIV", "SREM"}, "EQ", "ULT", "SLT", "SEXT", "CONCAT", "SELECT")
    assert evaluated >= set(codes(*wanted))
