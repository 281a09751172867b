// Notices libraries that a run loads or unloads, which the snapshot cannot take back.
//
// iconv loads the C library's converters behind the program's back. They do nothing when loaded,
// so the server loads them too, and later runs find them there.
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "run.h"

enum { MOST_CONVERTERS = 256 };

static LF_KEPT unsigned long long known_loads;
static LF_KEPT size_t known_modules;

static int read_loads(struct dl_phdr_info *module, size_t size, void *loads) {
  (void)size;
  *(unsigned long long *)loads = module->dlpi_adds + module->dlpi_subs;
  return 1;
}

static bool is_converter(const char *path) {
  return strncmp(path, "/usr/lib", strlen("/usr/lib")) == 0 && strstr(path, "/gconv/");
}

static int count_module(struct dl_phdr_info *module, size_t size, void *count) {
  (void)size;
  const size_t length = strlen(module->dlpi_name);
  if (++*(size_t *)count > known_modules && length < LF_NAME_BYTES &&
      is_converter(module->dlpi_name))
    lf_raw_copy(lf_channel->replies.wanted_library, module->dlpi_name, length + 1);
  return 0;
}

// Also asks the server for a converter that is new.
static size_t count_modules(void) {
  size_t count = 0;
  dl_iterate_phdr(count_module, &count);
  return count;
}

void lf_libraries_init(void) {
  dl_iterate_phdr(read_loads, &known_loads);
  known_modules = count_modules();
  lf_channel->replies.wanted_library[0] = '\0';
}

bool lf_libraries_changed(void) {
  unsigned long long loads = 0;
  dl_iterate_phdr(read_loads, &loads);
  return loads != known_loads && count_modules() > 0;
}

bool lf_libraries_load_wanted(void) {
  static LF_KEPT unsigned loaded;
  char *path = lf_channel->replies.wanted_library;
  path[LF_NAME_BYTES - 1] = '\0';
  if (!is_converter(path) || loaded++ >= MOST_CONVERTERS)
    return false;
  __real_dlopen(path, RTLD_NOW);
  lf_libraries_init();
  return true;
}
