"""From a crash at the reported line to the reported crash."""

from jobs_support import options

from leofuzz import api

# The line crashes only with the right checksum of the first 8 bytes. A later byte picks the table.
TABLES = """
    #include <stdio.h>
    #include <stdlib.h>
    char fixed[16];
    int main(void) {
      static unsigned char in[4096];
      size_t length = fread(in, 1, sizeof in, stdin);
      unsigned long hash = 0;
      for (int at = 0; at < 8; at++) hash = hash * 1000003 + in[at];
      char *tables[] = {malloc(16), fixed};
      volatile char *table = tables[in[length / 2] * 7 % 256 / 240];
      int is_key = hash % 1000000007 == HASH;
      table[16 * is_key] = 1; // bug
    }
"""
KEY = b"password"
REPORT = """
==1==ERROR: AddressSanitizer: global-buffer-overflow on address 0x10 at pc 0x1 bp 0x2 sp 0x3
WRITE of size 1 at 0x10 thread T0
    #0 0x1 in main {}:3
"""


def test_a_crash_of_the_wrong_kind_is_mutated_into_the_right_one(work):
    hashed = sum(byte * 1000003**power for power, byte in enumerate(reversed(KEY))) % 2**64
    work.write("p.c", TABLES.replace("HASH", str(hashed % 1000000007)))
    bitcode = work.bitcode("p.c")
    report = work.write("report", REPORT.format(work.line("p.c", "// bug")))
    work.write("seeds/sound", b"x" * 16)
    work.write("seeds/near", KEY + b"x" * 4000)

    def outcome(share):
        settings = (("near_miss_share", share),)
        chosen = options(work, 8000, f"out{share}", seeds=work.path / "seeds", settings=settings)
        return api.repro(bitcode, report, chosen).verdicts[0].outcome

    assert (outcome(0.25), outcome(0)) == ("same crash", "same line by another way")
