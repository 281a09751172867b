// The library is linked with -z initfirst, so this comes before any other library's constructor.
#include <unistd.h>

#include "view.h"

enum { FAILED = 127 };

static void require(long result, const char *what) {
  if (result >= 0)
    return;
  char text[256];
  char *end = lf_put(lf_put(lf_put(text, "leofuzz: cannot "), what), " (errno ");
  end = lf_put(lf_stored_name(end, -result), ")\n");
  LF_CALL(SYS_write, STDERR_FILENO, text, end - text);
  LF_CALL(SYS_exit_group, FAILED);
}

__attribute__((constructor)) static void start(int argc, char **argv, char **environment) {
  if (!lf_settings_read(environment))
    return;
  require(lf_table_open(), "write in the scratch folder. Free some room there");
  require(lf_hooks_install(), "redirect the C library's calls on files. Allow text relocations");
  if (lf_settings.filters)
    lf_filter_install(); // a kernel without seccomp leaves the view alone on guard
  require(lf_confinement_start(), "confine the program. Give --fixed-args");
  if (argc > 0 && lf_is_same(argv[0], lf_settings.executable)) // a shell cannot set it
    argv[0] = (char *)lf_settings.name;
}
