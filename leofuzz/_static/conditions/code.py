"""A condition's code at one site, as llvm_pass/conditions.cpp assembles it.

An instruction's result is named by its position in the code. Those below that LLVM has are LLVM's.

    label L     jump L     branch TEST L L     phi VALUE L VALUE L
    local BLOCK POSITION   argument N 0   global N 0   string HEX       addresses
    integer TYPE DECIMAL   real TYPE TEXT
    member ADDRESS OFFSET RECORD_NAME RECORD_SIZE      element ADDRESS INDEX SIZE
    load TYPE ADDRESS      call TYPE NAME VALUE...
    icmp PREDICATE A B     fcmp PREDICATE A B      add A B, and so on      zext TYPE A, and so on
"""

from dataclasses import dataclass

from leofuzz._static.conditions.c_types import BOOL, DOUBLE, LONG, CType

HOLDS, FAILS = 0, 1  # labels that the pass defines


@dataclass(frozen=True)
class Value:
    type: CType  # a number or a pointer
    result: int
    constant: int | None = None  # of an integer, where that is plain


class Code:
    def __init__(self) -> None:
        self.instructions: list[tuple[str | int, ...]] = []
        self.tests: dict[int, str] = {}  # by label, what the branch at its block's end asks
        self.label = self._last_label = FAILS
        self.continue_in(self.new_label())

    def add(self, *instruction: str | int) -> int:
        self.instructions.append(instruction)
        return len(self.instructions) - 1

    def new_label(self) -> int:
        self._last_label += 1
        return self._last_label

    def begin(self, label: int) -> None:
        self.label = label
        self.add("label", label)

    def continue_in(self, label: int) -> None:
        self.add("jump", label)
        self.begin(label)

    def branch(self, test: int, yes: int, no: int, question: str) -> None:
        self.tests[self.label] = question
        self.add("branch", test, yes, no)

    def require(self, test: int, question: str) -> None:
        """Otherwise the whole condition is false."""
        self.branch(test, after := self.new_label(), FAILS, question)
        self.begin(after)

    def integer(self, kind: CType, value: int) -> Value:
        value = kind.wrapped(value)
        return Value(kind, self.add("integer", kind.in_llvm, str(value)), value)

    def real(self, kind: CType, text: str) -> Value:
        return Value(kind, self.add("real", kind.in_llvm, text))

    def compare(self, predicate: str, value: Value, number: int) -> int:
        """Of an integer or a pointer."""
        other = (
            self.converted(self.integer(LONG, number), value.type) if value.type.target else None
        )
        other = other or self.integer(value.type, number)
        return self.add("icmp", predicate, value.result, other.result)

    def is_true(self, value: Value) -> int:
        if value.type.kind == "real":
            return self.add("fcmp", "une", value.result, self.real(value.type, "0").result)
        return self.compare("ne", value, 0)

    def converted(self, value: Value, kind: CType) -> Value:
        """As a cast does it. There is none between a pointer and a real."""
        old = value.type
        if kind.kind == "bool" and old.kind != "bool":
            return Value(BOOL, self.add("zext", "i8", self.is_true(value)))
        if value.constant is not None and kind.is_integer:
            return self.integer(kind, value.constant)
        if old.in_llvm == kind.in_llvm:
            return Value(kind, value.result)
        if kind.kind == "pointer":
            return Value(kind, self.add("inttoptr", "ptr", self.converted(value, LONG).result))
        if old.kind == "pointer":
            cast = "ptrtoint"
        elif old.kind == kind.kind == "real":
            cast = "fpext" if old.size < kind.size else "fptrunc"
        elif old.kind == "real":
            self._require_room(value, kind)
            cast = "fptosi" if kind.is_signed else "fptoui"
        elif kind.kind == "real":
            cast = "sitofp" if old.is_signed else "uitofp"
        else:
            cast = "trunc" if old.size > kind.size else "sext" if old.is_signed else "zext"
        return Value(kind, self.add(cast, kind.in_llvm, value.result))

    def _require_room(self, real: Value, kind: CType) -> None:
        end = 1 << (kind.bits - kind.is_signed)
        least = -end if kind.is_signed else 0

        def test(predicate: str, bound: int) -> int:
            return self.add("fcmp", predicate, real.result, self.real(real.type, str(bound)).result)

        # The number before the least may be rounded to it.
        is_above = self.add("or", test("ogt", least - 1), test("oge", least))
        self.require(self.add("and", is_above, test("olt", end)), f"a value fits `{kind.name}`")

    def show_distance(self, left: Value, right: Value) -> None:
        """Pursuit and comparison feedback see only integers, so those of two reals are compared.

        They are made to be in the reals' order, and again halved so that no difference overflows.
        """
        keys = []
        for real in (left, right):
            bits = self.add("bitcast", "i64", self.converted(real, DOUBLE).result)
            sign = self.add("ashr", bits, self.integer(LONG, 63).result)
            keys.append(self.add("xor", bits, self.add("lshr", sign, self.integer(LONG, 1).result)))
        self.add("icmp", "slt", *keys)
        self.add("icmp", "slt", *(self.add("ashr", k, self.integer(LONG, 1).result) for k in keys))
