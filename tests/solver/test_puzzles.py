"""What mutation cannot guess falls to a few queries."""

import pytest
from solver_support import Session, build

from qsym_bridge.records import Purpose

PUZZLES = r"""
static uint32_t be32(const uint8_t *p) { return p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }
static void magic(const uint8_t *in) {
  uint32_t a; uint64_t b;
  memcpy(&a, in, 4), memcpy(&b, in + 4, 8);
  if (a == 0xfeedc0de)
    if (b == 0x0123456789abcdef)
      if (be32(in + 12) == 0xcafef00d)
        exit(42); // magic
}
static void arithmetic(const uint8_t *in) {
  uint32_t a;
  memcpy(&a, in, 4);
  if (((a * 2654435761u) >> 3 ^ a << 7) == ((0x1234abcdu * 2654435761u) >> 3 ^ 0x1234abcdu << 7))
    exit(42); // arithmetic
}
static void checksum(const uint8_t *in) {
  uint32_t sum = 0;
  for (int i = 0; i < 16; ++i)
    sum += in[i];
  if (sum == 3000 && be32(in + 16) == sum * 77777)
    exit(42); // checksum
}
static void transformed(const uint8_t *in) {
  char text[12] = {0};
  for (int i = 0; i < 11; ++i)
    text[i] = (in[i] ^ 0x5a) + i;
  if (strcmp(text, "open sesame") == 0)
    exit(42); // transformed
}
static void bytewise(const uint8_t *in) {
  for (int i = 0; i < 24; ++i)
    if ((uint8_t)(in[i] * 3 + i) != "the quick brown fox runs"[i])
      return;
  exit(42); // bytewise
}
static void length(const uint8_t *in) {
  if (be32(in) * 4 + 8 == 32 && in[4 + be32(in)] * 3 == 333)
    exit(42); // length
}
static void (*const puzzles[])(const uint8_t *) = {
  magic, arithmetic, checksum, transformed, bytewise, length};
"""
NAMES = ("magic", "arithmetic", "checksum", "transformed", "bytewise", "length")
HEADERS = "".join(f"#include <{name}.h>\n" for name in ("stdint", "stdio", "stdlib", "string"))
SOURCES = {
    "puzzles.c": HEADERS
    + PUZZLES
    + r"""
int main(int argc, char **argv) {
  uint8_t in[32] = {0};
  fread(in, 1, 32, argc > 2 ? fopen(argv[2], "rb") : stdin);
  puzzles[atoi(argv[1])](in);
}
""",
    "puzzles.cpp": "#include <fstream>\n#include <iostream>\n"
    + HEADERS
    + PUZZLES
    + r"""
int main(int argc, char **argv) {
  std::ifstream file;
  if (argc > 2)
    file.open(argv[2], std::ios::binary);
  std::string in(32, 0);
  (argc > 2 ? file : std::cin).read(&in[0], 32);
  puzzles[atoi(argv[1])](reinterpret_cast<const uint8_t *>(in.data()));
}
""",
}


@pytest.fixture(scope="module", params=SOURCES)
def puzzles(module_work, request):
    subject = build(module_work, request.param, SOURCES[request.param])
    return subject, subject.aims(*(f"// {name}" for name in NAMES))


@pytest.mark.parametrize("by_file", [True, False], ids=["file", "stdin"])
@pytest.mark.parametrize("name", NAMES)
def test_a_puzzle_falls(puzzles, name, by_file):
    subject, aims = puzzles
    number = NAMES.index(name)
    session = Session(
        subject.called(number, "input") if by_file else subject.called(number, stdin=True)
    )
    answer = session.solve(b"A" * 32, queries=60, skip_plain=True, **aims[f"// {name}"])
    assert answer and answer.purpose is Purpose.GUARD and not answer.is_optimistic
    assert session.counters.full_flipped == session.counters.full_checked > 0
