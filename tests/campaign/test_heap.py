"""The fuzzing executable's heap stands in for the sanitizer's, and for a program's own."""

from campaign_support import states

OWN_MALLOC = r"""
    #include <stdio.h>
    #include <string.h>
    static _Alignas(16) char pool[1 << 20];
    static size_t used;
    void *malloc(size_t size) { return pool + (used += (size + 15) / 16 * 16) - size / 16 * 16; }
    void free(void *block) {}
    void release(void *block) __attribute__((alias("free")));
    void *calloc(size_t count, size_t size) { return malloc(count * size); }
    int main(void) {
      char *in = calloc(16, 1), *name = strdup("name");
      fread(in, 1, 15, stdin);
      if (!memcmp(in, "LEO!", 4))
        in[16] = 1; // past the block
      release(name);
      return 0;
    }
"""


def test_a_program_with_its_own_malloc_gets_the_checked_one(work):
    work.write("p.c", OWN_MALLOC)
    work.bitcode("p.c")
    done = work.static([work.line("p.c", "// past the block")])
    assert "has its own malloc" in done.stdout + done.stderr
    status = work.fuzz(execs=5000)
    assert states(status) == ["triggered"]
    assert [finding["kind"] for finding in status["findings"]] == ["heap-buffer-overflow"]
