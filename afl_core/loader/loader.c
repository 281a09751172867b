// The functions of <dlfcn.h>. Those that libraries such as libltdl use are replaced for them too.
//
// The C library's act on behalf of whoever they return to, so they are reached by tail calls.
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "plugin.h"

#define TAIL_CALL __attribute__((musttail)) return

enum { ERROR_BYTES = 512 };

void __cxa_finalize(void *exit_handle);
void *__real_dlvsym(void *handle, const char *name, const char *version);
int __real_dlinfo(void *handle, int request, void *answer);
void leofuzz_note_loading(void) __attribute__((weak)); // the fuzzing runtime's

static struct {
  void *(*open)(const char *, int);
  void *(*symbol)(void *, const char *);
  int (*close)(void *);
  char *(*error)(void);
} real;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static void *program_handle;
static int program_argc;
static char **program_argv;
static __thread char error[ERROR_BYTES];
static __thread bool has_error;

__attribute__((constructor)) static void note_arguments(int argc, char **argv) {
  program_argc = argc;
  program_argv = argv;
}

// The sanitizer calls dlsym as it starts, when nothing that it intercepts can be used yet.
static void find_real(void) {
  if (real.error)
    return;
  real.symbol = (__typeof__(real.symbol))__real_dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  real.open = (__typeof__(real.open))real.symbol(RTLD_NEXT, "dlopen");
  real.close = (__typeof__(real.close))real.symbol(RTLD_NEXT, "dlclose");
  real.error = (__typeof__(real.error))real.symbol(RTLD_NEXT, "dlerror");
}

static void begin_call(void) {
  find_real();
  real.error();
  has_error = false;
}

static void *fail(const char *subject, const char *what, const char *detail) {
  (void)snprintf(error, sizeof error, "%s: %s: %s", subject, what, detail);
  has_error = true;
  return NULL;
}

static struct lf_plugin *plugin_of(void *handle) {
  struct lf_plugin *plugin = handle;
  return plugin >= __start_leofuzz_plugins && plugin < __stop_leofuzz_plugins ? plugin : NULL;
}

// NOLINTBEGIN(misc-no-recursion): plugins' needs have no circle
static void acquire(struct lf_plugin *plugin) {
  if (plugin->users++ > 0)
    return;
  for (struct lf_plugin *const *needed = plugin->needs; *needed; needed++)
    acquire(*needed);
  if (plugin->was_closed)
    plugin->reset();
  plugin->open(program_argc, program_argv, environ);
}

static void release(struct lf_plugin *plugin) {
  if (plugin->users > 1 || !plugin->is_permanent)
    plugin->users--;
  if (plugin->users > 0)
    return;
  if (plugin->close)
    plugin->close();
  __cxa_finalize(plugin->exit_handle);
  plugin->was_closed = true;
  plugin->is_global = false;
  for (struct lf_plugin *const *needed = plugin->needs; *needed; needed++)
    release(*needed);
}

static void *symbol_of(const struct lf_plugin *plugin, const char *name) {
  for (const struct lf_symbol *symbol = plugin->symbols; symbol->name; symbol++)
    if (strcmp(symbol->name, name) == 0)
      return symbol->address;
  void *address = NULL;
  for (struct lf_plugin *const *needed = plugin->needs; *needed && !address; needed++)
    address = symbol_of(*needed, name);
  return address;
}
// NOLINTEND(misc-no-recursion)

static void *open_plugin(struct lf_plugin *plugin, int flags) {
  pthread_mutex_lock(&lock);
  const bool opens = plugin->users > 0 || !(flags & RTLD_NOLOAD);
  if (opens) {
    plugin->is_global |= (flags & RTLD_GLOBAL) != 0;
    plugin->is_permanent |= (flags & RTLD_NODELETE) != 0;
    acquire(plugin);
  }
  pthread_mutex_unlock(&lock);
  return opens ? plugin : NULL;
}

// Programs try several folders, and even a failure in the C library could not be undone.
static bool is_missing(const char *name) {
  return strchr(name, '/') && !strchr(name, '$') && access(name, F_OK) != 0 && errno == ENOENT;
}

void *dlopen(const char *name, int flags) {
  begin_call();
  if (!name)
    return program_handle = real.open(NULL, flags);
  struct lf_plugin *plugin = lf_plugin_search(name);
  if (plugin)
    return open_plugin(plugin, flags);
  if (is_missing(name))
    return fail(name, "cannot open shared object file", strerror(ENOENT));
  if (leofuzz_note_loading)
    leofuzz_note_loading();
  TAIL_CALL real.open(name, flags);
}

static void *global_symbol(const char *name) {
  void *address = NULL;
  LF_EACH_PLUGIN(plugin) {
    if (plugin->is_global && !address)
      address = symbol_of(plugin, name);
  }
  return address;
}

// The libraries that it was linked with are this executable's now.
static void *look_up(const struct lf_plugin *plugin, const char *name) {
  void *address = symbol_of(plugin, name);
  address = address ? address : real.symbol(RTLD_NEXT, name);
  real.error();
  return address ? address : fail(plugin->path, "undefined symbol", name);
}

void *dlsym(void *handle, const char *name) {
  begin_call();
  if (plugin_of(handle))
    return look_up(handle, name);
  void *global = handle == RTLD_DEFAULT || handle == program_handle ? global_symbol(name) : NULL;
  if (global && !real.symbol(handle, name)) {
    real.error();
    return global;
  }
  TAIL_CALL real.symbol(handle, name);
}

int dlclose(void *handle) {
  begin_call();
  struct lf_plugin *plugin = plugin_of(handle);
  if (!plugin)
    return real.close(handle);
  pthread_mutex_lock(&lock);
  if (plugin->users > 0)
    release(plugin);
  else
    fail(plugin->path, "cannot close", "shared object not open");
  pthread_mutex_unlock(&lock);
  return has_error ? -1 : 0;
}

char *dlerror(void) {
  find_real();
  if (!has_error)
    return real.error();
  has_error = false;
  return error;
}

void *__wrap_dlvsym(void *handle, const char *name, const char *version) {
  begin_call();
  return plugin_of(handle) ? look_up(handle, name) : __real_dlvsym(handle, name, version);
}

int __wrap_dlinfo(void *handle, int request, void *answer) {
  static __thread struct link_map map;
  begin_call();
  const struct lf_plugin *plugin = plugin_of(handle);
  if (!plugin)
    return __real_dlinfo(handle, request, answer);
  if (request == RTLD_DI_ORIGIN) {
    *(char *)mempcpy(answer, plugin->path, strrchr(plugin->path, '/') - plugin->path) = '\0';
    return 0;
  }
  const int status = __real_dlinfo(real.open(NULL, RTLD_LAZY), request, answer);
  if (status == 0 && request == RTLD_DI_LINKMAP) {
    map = **(struct link_map **)answer;
    map.l_name = (char *)plugin->path;
    *(struct link_map **)answer = &map;
  }
  return status;
}

// A plugin's calls of dladdr come here. It asks in order to find the files that lie beside it.
int leofuzz_plugin_dladdr(const void *address, Dl_info *info, const char *path) {
  Dl_info own;
  const int is_found = dladdr(address, info);
  if (is_found && dladdr(&real, &own) && own.dli_fbase == info->dli_fbase)
    info->dli_fname = path;
  return is_found;
}
