// LEOFUZZ_VIEW has these lines, and the paths in it have no links:
//
//   1 to install the filter, or 0; then perhaps a digit of `enum lf_confinement`
//   the scratch folder
//   the executable
//   the path that the executable stands for
//   any number of paths that are really written
#include <sys/mman.h>

#include "view.h"

#define VARIABLE "LEOFUZZ_VIEW="
#define PRELOAD "LD_PRELOAD="

struct lf_view_settings lf_settings;

// The dynamic linker too goes by the last.
static const char *last_entry(char *const *environment, const char *prefix) {
  const char *found = NULL;
  for (; environment && *environment; environment++)
    if (lf_after(*environment, prefix))
      found = *environment;
  return found;
}

static const char *keep(char **room, const char *text) {
  const char *copy = *room;
  *room = lf_put(*room, text) + 1;
  return copy;
}

static const char *next_line(const char *line) { return line + lf_length(line) + 1; }

// They are copied, since a program may write its title over its environment.
bool lf_settings_read(char **environment) {
  const char *variable = last_entry(environment, VARIABLE);
  const char *preload = last_entry(environment, PRELOAD);
  if (!variable || !preload)
    return false;
  const size_t size = 3 * lf_length(variable) + lf_length(preload) + 64;
  char *room = (char *)lf_system_call(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if ((long)room < 0)
    return false;
  struct lf_view_settings *settings = &lf_settings;
  settings->variable = keep(&room, variable);
  settings->preload = keep(&room, preload);
  char *lines = room;
  keep(&room, lf_after(variable, VARIABLE));
  for (char *at = lines; at < room; at++)
    *at = (char)(*at == '\n' ? '\0' : *at);
  room++;
  settings->filters = lines[0] == '1';
  settings->confinement = lines[0] && lines[1] ? lines[1] - '0' : LF_UNCONFINED;
  settings->scratch = next_line(lines);
  settings->executable = next_line(settings->scratch);
  settings->name = next_line(settings->executable);
  settings->writable = next_line(settings->name);
  settings->store = room;
  lf_put(lf_put(room, settings->scratch), "/" LF_STORE);
  return true;
}

bool lf_is_written_through(const char *path) {
  for (const char *root = lf_settings.writable; *root; root = next_line(root))
    if (lf_below(path, root))
      return true;
  return lf_below(path, lf_settings.scratch);
}

static const char *with_our_library(const char *theirs, char both[PATH_MAX]) {
  const char *ours = lf_after(lf_settings.preload, PRELOAD);
  if (!theirs || lf_length(theirs) + lf_length(ours) + 2 > PATH_MAX)
    return lf_settings.preload;
  for (const char *at = theirs; *at; at++)
    if (lf_after(at, ours))
      return theirs;
  lf_put(lf_put(lf_put(both, theirs), ":"), ours);
  return both;
}

long lf_execute(long number, long *arguments, unsigned environment) {
  char *const *given = (char *const *)arguments[environment];
  size_t count = 0, kept = 0;
  while (given && given[count])
    count++;
  const char *entries[count + 3];
  char preload[PATH_MAX];
  for (size_t index = 0; index < count; index++)
    if (!lf_after(given[index], VARIABLE) && !lf_after(given[index], PRELOAD))
      entries[kept++] = given[index];
  entries[kept++] = with_our_library(last_entry(given, PRELOAD), preload);
  entries[kept++] = lf_settings.variable;
  entries[kept] = NULL;
  arguments[environment] = (long)entries;
  const long result =
      LF_CALL(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
  arguments[environment] = (long)given;
  return result;
}
