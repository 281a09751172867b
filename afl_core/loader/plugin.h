// Stands in for the dynamic linker, for plugins whose code is linked into the program.
//
// Such a plugin is opened without loading anything, so a run that uses it can be undone like any
// other. Whatever else the program opens goes to the C library.
#ifndef LEOFUZZ_LOADER_PLUGIN_H
#define LEOFUZZ_LOADER_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

struct lf_symbol {
  const char *name;
  void *address;
};

// Written by llvm_pass/loadable.cpp. Its address is the handle that the program gets.
struct lf_plugin {
  const struct lf_symbol *symbols;                  // ends with a null name
  void (*open)(int argc, char **argv, char **envp); // runs the constructors
  void (*close)(void);                              // runs the destructors; may be NULL
  void (*reset)(void);                              // gives the variables their first values
  void *exit_handle;                                // its `__dso_handle`
  struct lf_plugin *const *needs;                   // ends with NULL
  const char *path, *soname;
  size_t is_permanent; // this and the rest are a word each
  size_t users, is_global, was_closed;
};

extern struct lf_plugin __start_leofuzz_plugins[], __stop_leofuzz_plugins[];

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the name
#define LF_EACH_PLUGIN(plugin)                                                                     \
  for (struct lf_plugin *plugin = __start_leofuzz_plugins; (plugin) < __stop_leofuzz_plugins;      \
       (plugin)++)
// NOLINTEND(bugprone-macro-parentheses)

// search.c: the plugin that dlopen's argument means, or NULL.
struct lf_plugin *lf_plugin_search(const char *name);

#pragma GCC visibility pop

#endif
