"""Whole campaigns: the optimiser neither deletes a target's bug nor moves its probe."""

pytest_plugins = ["llvm_versions"]

BUGS = """
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    char global[8];
    int main(void) {
      char local[8], other[8], *block;
      int c = getchar(), zero = 0, unused;
      if (c == 'a')
        local[9] = 1; // BUG stack-buffer-overflow
      if (c == 'b')
        global[9] = 1; // BUG global-buffer-overflow
      if (c == 'c')
        unused = c / zero; // BUG FPE
      if (c == 'd') {
        block = malloc(8);
        free(block);
        unused = block[0]; // BUG heap-use-after-free
      }
      if (c == 'e') {
        block = malloc(8);
        free(block);
        free(block); // BUG double-free
      }
      if (c == 'f')
        memcpy(other, "0123456789", 10); // BUG stack-buffer-overflow
      if (c == 'g')
        abort(); // BUG ABRT
      if (c == 'h')
        abort(); // BUG ABRT
      if (c == 'i')
        *(int *)0 = 1; // BUG SEGV
      if (c == 'j')
        *(int *)0 = 1; // BUG SEGV
      if (c == 'k')
        unused = atof(0); // BUG SEGV
      if (c == 'm' && c + 2147483600 < c)
        abort(); // BUG ABRT
      if (c == 'n')
        *(int *)0 = 1; // NO TARGET
      if (c == 'l') {
        unused = c / zero; // BEFORE
        global[0] = 1; // AFTER
      }
      return 0;
    }
    """

CXX = """
    #include <iostream>
    #include <stdexcept>
    #include <string>
    struct Handler { virtual int handle(int n) = 0; };
    struct Divider : Handler {
      int handle(int n) override { return 100 / n; } // BUG
    };
    int main() {
      std::string line;
      std::getline(std::cin, line);
      Divider divider;
      Handler *handler = &divider;
      try {
        if (line.size() > 1 && line[0] == 'L') throw std::runtime_error(line);
      } catch (const std::exception &error) {
        return handler->handle(error.what()[1] - 'F');
      }
    }
    """


def test_bugs_on_target_lines_survive_optimisation(any_llvm):
    work = any_llvm
    lines = enumerate(work.write("a.c", BUGS).read_text().split("\n"), start=1)
    kinds = {f"a.c:{number}": line.split()[-1] for number, line in lines if "// BUG" in line}
    after = work.line("a.c", "AFTER")
    work.bitcode("a.c")
    work.static([*kinds, after])
    work.write("seeds/z", "z")
    status = work.fuzz("-i", "seeds", execs=5000)
    states = {target["target"]: target["state"] for target in status["targets"]}
    assert states == {**dict.fromkeys(kinds, "triggered"), after: "pending"}
    found = {f["location"].rpartition("/")[2]: f["kind"] for f in status["findings"]}
    others = {work.line("a.c", "BEFORE"): "FPE", work.line("a.c", "NO TARGET"): "SEGV"}
    assert found == kinds | others


def test_a_cxx_program(any_llvm):
    any_llvm.build("a.cpp", CXX, "BUG")
    any_llvm.write("seeds/z", "hello")
    status = any_llvm.fuzz("-i", "seeds", execs=100_000)
    assert [target["state"] for target in status["targets"]] == ["triggered"]
    assert [finding["kind"] for finding in status["findings"]] == ["FPE"]
