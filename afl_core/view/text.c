#include "view.h"

size_t lf_length(const char *text) {
  size_t length = 0;
  while (text[length])
    length++;
  return length;
}

char *lf_move(char *to, const char *from, size_t size) {
  for (size_t done = 0; done < size; done++) {
    const size_t at = to < from ? done : size - 1 - done;
    to[at] = from[at];
  }
  return to + size;
}

char *lf_put(char *to, const char *text) {
  while ((*to = *text++))
    to++;
  return to;
}

const char *lf_after(const char *text, const char *prefix) {
  while (*prefix)
    if (*text++ != *prefix++)
      return NULL;
  return text;
}

bool lf_is_same(const char *left, const char *right) {
  const char *rest = lf_after(left, right);
  return rest && !*rest;
}

const char *lf_below(const char *path, const char *folder) {
  const char *rest = lf_after(path, lf_is_same(folder, "/") ? "" : folder);
  return rest && (!*rest || *rest == '/') ? rest : NULL;
}
