"""Guards as file formats have them: behind checksums, and on numbers in text."""

import zlib

import pytest
from solver_support import Session, build

SOURCE = r"""
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static uint32_t table[256];
static uint32_t be32(const uint8_t *p) { return p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }
static int is_sealed(const uint8_t *in, size_t size) {
  uint32_t crc = ~0u;
  for (size_t at = 4; at < size; ++at)
    crc = table[(crc ^ in[at]) & 255] ^ crc >> 8;
  return ~crc == be32(in);
}
static void sealed(const uint8_t *in, size_t size) {
  if (is_sealed(in, size) && be32(in + 8) * 3 + 1 == 0x12345679)
    exit(42); // sealed
}
static void nested(const uint8_t *in, size_t size) {
  if (is_sealed(in, size) && is_sealed(in + 4, size - 4) && be32(in + 8) * 5 == 0x12345679)
    exit(42); // nested
}
static void divided(const uint8_t *in, size_t size) {
  if (is_sealed(in, size))
    exit(1 / (be32(in + 8) * 7 - 0x1badb002)); // divided
}
static void library(const uint8_t *in, size_t size) {
  char *rest;
  long width = strtol((const char *)in, &rest, 10), height = atoi(rest);
  if (height > 10 && width - height == 7654321)
    exit(42); // library
}
static void looped(const uint8_t *in, size_t size) {
  unsigned value = 0;
  for (; *in >= '0' && *in <= '9'; ++in)
    value = value * 10 + *in - '0';
  if (value * 7 + 1 == 86419747)
    exit(42); // looped
}
static void single(const uint8_t *in, size_t size) {
  if (atoi((const char *)in) == 40000)
    exit(42); // single
}
static void known_crc(const uint8_t *in, size_t size) {
  uint32_t crc = ~0u;
  for (size_t at = 0; at < size; ++at)
    crc = table[(crc ^ in[at]) & 255] ^ crc >> 8;
  if (~crc == 0xc0ffee42)
    exit(42); // known_crc
}
static void known_sum(const uint8_t *in, size_t size) {
  uint32_t sum = 5381;
  for (size_t at = 0; at < size; ++at)
    sum = (sum << 6) + (sum << 16) - sum + (signed char)in[at];
  if (in[size - 2] > 200 && (sum & 0xffffff) == 0xabcdef)
    exit(42); // known_sum
}
static void (*const puzzles[])(const uint8_t *, size_t) = {
  sealed, nested, divided, library, looped, single, known_crc, known_sum};
int main(int argc, char **argv) {
  static uint8_t in[512];
  for (uint32_t at = 0; at < 256; ++at) {
    table[at] = at;
    for (int bit = 0; bit < 8; ++bit)
      table[at] = table[at] >> 1 ^ (table[at] & 1) * 0xedb88320;
  }
  puzzles[atoi(argv[1])](in, fread(in, 1, sizeof in - 1, stdin));
}
"""
NAMES = ("sealed", "nested", "divided", "library", "looped", "single", "known_crc", "known_sum")


def seal(body):
    return zlib.crc32(body).to_bytes(4) + body


@pytest.fixture(scope="module")
def answers_to(module_work):
    subject = build(module_work, "formats.c", SOURCE)
    aims = subject.aims(*(f"// {name}" for name in NAMES))

    def ask(name, seed, queries):
        session = Session(subject.called(NAMES.index(name), stdin=True))
        return [answer.data for answer in session.ask(seed, queries=queries, **aims[f"// {name}"])]

    return ask


def field(product, factor):
    return (product * pow(factor, -1, 2**32) % 2**32).to_bytes(4)


@pytest.mark.parametrize("rest", [b"", b"tail" * 50], ids=["short", "long"])
def test_a_checksum_is_corrected_after_the_field_under_it(answers_to, rest):
    answers = answers_to("sealed", seal(b"headbody" + rest), queries=2)
    assert answers == [seal(b"head" + field(0x12345678, 3) + rest)]


def test_so_is_one_inside_another(answers_to):
    answers = answers_to("nested", seal(seal(b"body")), queries=4)
    assert answers == [seal(seal(field(0x12345679, 5)))]


def test_so_is_one_before_a_bad_value(answers_to):
    assert seal(b"head" + field(0x1BADB002, 7)) in answers_to("divided", seal(b"headbody"), 5)


def test_a_wrong_checksum_is_corrected_and_its_data_left_alone(answers_to):
    assert answers_to("sealed", b"0BADbody", queries=1) == [seal(b"body")]


@pytest.mark.parametrize("seed", [b"four", b"a much longer text"])
def test_data_is_found_for_a_crc_that_must_equal_a_constant(answers_to, seed):
    answer = answers_to("known_crc", seed, queries=1)[0]
    assert (zlib.crc32(answer), answer[:-8]) == (0xC0FFEE42, seed[:-8])


def test_and_for_a_weighted_sum_within_the_earlier_bounds(answers_to):
    answer, total = answers_to("known_sum", b"weighted\xffz", queries=1)[0], 5381
    for byte in memoryview(answer).cast("b"):
        total = total * 65599 + byte
    assert (total % 2**24, answer[-2] > 200) == (0xABCDEF, True)


def test_a_number_gets_the_digits_that_it_needs(answers_to):
    assert answers_to("looped", b"5;", queries=1) == [b"0012345678;"]


def test_so_does_one_that_is_too_short_to_come_near(answers_to):
    assert answers_to("single", b"5;", queries=1) == [b"0000040000;"]


def test_so_do_two_that_the_library_reads(answers_to):
    (answer,) = answers_to("library", b"1 20\n", queries=1)
    width, height = map(int, answer.split())
    assert (height > 10, width - height) == (True, 7654321)
