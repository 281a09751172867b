// Which plugin a name means. Its file may have been installed or copied since, or be gone.
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plugin.h"

static const char IR_SECTION[] = ".leofuzz";

static const char *file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

// libx.so and libx.so.1 are names of libx.so.1.2.
static bool has_name(const struct lf_plugin *plugin, const char *name) {
  const char *own = file_name(plugin->path);
  const size_t length = strlen(name);
  if (strncmp(own, name, length) != 0)
    return strcmp(plugin->soname, name) == 0;
  return own[length] == '\0' || (own[length] == '.' && strstr(name, ".so"));
}

static size_t shared_end(const char *left, const char *right) {
  const size_t left_length = strlen(left), right_length = strlen(right);
  size_t count = 0;
  while (count < left_length && count < right_length &&
         left[left_length - 1 - count] == right[right_length - 1 - count])
    count++;
  return count;
}

// Of the plugins with the path's file name, the one whose own path ends most like it.
static struct lf_plugin *namesake(const char *path) {
  struct lf_plugin *best = NULL;
  LF_EACH_PLUGIN(plugin) {
    if (*file_name(path) && has_name(plugin, file_name(path)) &&
        (!best || shared_end(plugin->path, path) > shared_end(best->path, path)))
      best = plugin;
  }
  return best;
}

static bool read_at(int file, void *to, size_t size, size_t offset) {
  return pread(file, to, size, (off_t)offset) == (ssize_t)size;
}

static bool has_ir_section(int file) {
  Elf64_Ehdr header;
  Elf64_Shdr names, section;
  char name[sizeof IR_SECTION];
  if (!read_at(file, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      !read_at(file, &names, sizeof names, header.e_shoff + header.e_shstrndx * sizeof names))
    return false;
  for (size_t index = header.e_shnum; index-- > 0;) // it is among the last
    if (read_at(file, &section, sizeof section, header.e_shoff + index * sizeof section) &&
        read_at(file, name, sizeof name, names.sh_offset + section.sh_name) &&
        memcmp(name, IR_SECTION, sizeof name) == 0)
      return true;
  return false;
}

// A file of the same name from another compiler is another plugin.
static bool is_from_wrapper(const char *path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0)
    return false;
  const bool has_ir = has_ir_section(file);
  close(file);
  return has_ir;
}

static struct lf_plugin *in_file(const char *path) {
  char real[PATH_MAX];
  if (!realpath(path, real))
    return NULL;
  struct lf_plugin *plugin = namesake(real);
  plugin = plugin ? plugin : namesake(path);
  return plugin && (strcmp(plugin->path, real) == 0 || is_from_wrapper(path)) ? plugin : NULL;
}

// A path with $ORIGIN is never there as it is written.
static struct lf_plugin *by_path(const char *path) {
  if (access(path, F_OK) == 0)
    return in_file(path);
  struct lf_plugin *plugin = namesake(path);
  return plugin && (access(plugin->path, F_OK) != 0 || path[0] == '$') ? plugin : NULL;
}

// Without a file in LD_LIBRARY_PATH, the first wins: they are in the order of the run path.
static struct lf_plugin *by_name(const char *name) {
  const char *folders = getenv("LD_LIBRARY_PATH");
  while (folders && *folders) {
    const size_t length = strcspn(folders, ":;");
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s%s%s", (int)length, folders, length ? "/" : "", name);
    if (access(path, F_OK) == 0)
      return in_file(path);
    folders += length + (folders[length] != '\0');
  }
  LF_EACH_PLUGIN(plugin) {
    if (*name && has_name(plugin, name))
      return plugin;
  }
  return NULL;
}

struct lf_plugin *lf_plugin_search(const char *name) {
  return strchr(name, '/') ? by_path(name) : by_name(name);
}
