// The C library's tmpfile ignores TMPDIR and writes in /tmp, which a contained program may not.
#include <stdio.h>
#include <sys/mman.h>

FILE *__wrap_tmpfile(void) {
  const int file = memfd_create("tmpfile", 0);
  return file < 0 ? NULL : fdopen(file, "w+");
}

FILE *__wrap_tmpfile64(void) { return __wrap_tmpfile(); }
