#include <sys/mman.h>

#include "view.h"

#define FIRST_HASH UINT32_C(2166136261) // FNV-1a

struct lf_changes *lf_table;

static uint32_t hash_on(uint32_t hash, char next) { return (hash ^ (uint8_t)next) * 16777619U; }

static uint32_t hash_of(const char *path, size_t length) {
  uint32_t hash = FIRST_HASH;
  for (size_t at = 0; at < length; at++)
    hash = hash_on(hash, path[at]);
  return hash;
}

// Its room is taken now, since a write to a mapping on a full disk would be a crash.
static long give_room(long file) {
  if (LF_CALL(SYS_lseek, file, 0, SEEK_END) == sizeof *lf_table)
    return 0;
  const long result = LF_CALL(SYS_fallocate, file, 0, 0, sizeof *lf_table);
  return result == -EOPNOTSUPP ? LF_CALL(SYS_ftruncate, file, sizeof *lf_table) : result;
}

long lf_table_open(void) {
  char path[PATH_MAX];
  lf_put(lf_put(path, lf_settings.store), "/" LF_TABLE);
  LF_CALL(SYS_mkdir, lf_settings.store, 0700);
  const long file = LF_CALL(SYS_open, path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  long result = file < 0 ? file : give_room(file);
  if (result == 0)
    result =
        lf_system_call(SYS_mmap, 0, sizeof *lf_table, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  LF_CALL(SYS_close, file);
  lf_table = (struct lf_changes *)result;
  return result < 0 ? result : 0;
}

const char *lf_table_path(uint32_t number) {
  return lf_table->paths + lf_table->changes[number].offset % LF_CHANGED_PATHS_BYTES;
}

static int find_hashed(const char *path, size_t length, uint32_t hash) {
  const uint32_t count = lf_change_count(lf_table);
  for (uint32_t number = 0; number < count; number++) {
    const struct lf_change *change = &lf_table->changes[number];
    if (change->hash == hash && change->length == length &&
        lf_after(path, lf_table_path(number)) == path + length)
      return (int)number;
  }
  return LF_NO_CHANGE;
}

int lf_table_find(const char *path, size_t length) {
  return find_hashed(path, length, hash_of(path, length));
}

int lf_table_find_above(const char *path, size_t *length) {
  uint32_t hash = FIRST_HASH;
  for (size_t end = 1; lf_table->count && path[end - 1]; end++) {
    hash = hash_on(hash, path[end - 1]);
    const int number = path[end] && path[end] != '/' ? LF_NO_CHANGE : find_hashed(path, end, hash);
    if (number != LF_NO_CHANGE && lf_table->changes[number].kind != LF_UNCHANGED) {
      *length = end;
      return number;
    }
  }
  return LF_NO_CHANGE;
}

int lf_table_add(const char *path) {
  const size_t length = lf_length(path);
  const uint32_t hash = hash_of(path, length);
  const int known = find_hashed(path, length, hash);
  if (known != LF_NO_CHANGE)
    return known;
  if (lf_table->count >= LF_MOST_CHANGES || lf_table->used_bytes >= LF_CHANGED_PATHS_BYTES)
    return -ENOSPC;
  const uint32_t offset = atomic_fetch_add(&lf_table->used_bytes, length + 1);
  const uint32_t number = atomic_fetch_add(&lf_table->count, 1);
  if (number >= LF_MOST_CHANGES || offset + length >= LF_CHANGED_PATHS_BYTES)
    return -ENOSPC;
  lf_put(lf_table->paths + offset, path);
  struct lf_change *change = &lf_table->changes[number];
  change->offset = offset, change->length = length, change->hash = hash;
  return (int)number;
}

char *lf_table_stored_path(uint32_t number, char *path) {
  return lf_stored_name(lf_put(lf_put(path, lf_settings.store), "/"), number);
}

void lf_table_to_seen(char *path) {
  const char *name = lf_below(path, lf_settings.store);
  if (!name || !*name)
    return;
  uint32_t number = 0;
  const char *rest = name + 1;
  for (; *rest >= '0' && *rest <= '9'; rest++)
    number = 10 * number + (*rest - '0');
  if (rest == name + 1 || number >= lf_change_count(lf_table))
    return;
  const size_t length = lf_length(lf_table_path(number)), rest_size = lf_length(rest) + 1;
  if (length + rest_size > PATH_MAX)
    return;
  lf_move(path + length, rest, rest_size);
  lf_move(path, lf_table_path(number), length);
}
