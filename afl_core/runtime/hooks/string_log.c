// Logs the comparisons of C++ strings, and look-ups by a string in the standard containers.
//
// The libraries compare sizes or hashes first, so `memcmp` sees little of them. For each operand,
// llvm_pass/string_calls.cpp chooses the reader or the walker that knows its layout.
#include "hooks.h"
#include "std_strings.h"

// Guesses.
enum { MOST_KEYS = 1024, KEYS_PER_SITE = 3 * MOST_KEYS, LONGEST_KEY = 1 << 16 };

typedef struct lf_text reader(const void *address, size_t size);

struct lf_text leofuzz_read_bytes(const void *address, size_t size) {
  return (struct lf_text){address, size};
}

struct lf_text leofuzz_read_c_string(const void *address, size_t size) {
  for (size = 0; address && size < LF_OPERAND_BYTES && ((const char *)address)[size];)
    size++;
  return (struct lf_text){address, size};
}

#define READER(name, text)                                                                         \
  struct lf_text leofuzz_read_##name(const void *address, size_t size) {                           \
    (void)size;                                                                                    \
    return text;                                                                                   \
  }

READER(libstdcxx_string, lf_libstdcxx_text(address))
READER(libcxx_string, lf_libcxx_text(address))
READER(libstdcxx_view,
       ((struct lf_text){((const char *const *)address)[1], *(const size_t *)address}))
READER(libcxx_view, *(const struct lf_text *)address)

// Containers and their nodes are read as arrays of words.
typedef const void *const *words;

struct keys {
  const void *addresses[MOST_KEYS];
  uint32_t count;
};

typedef void walker(words container, struct keys *keys);

static void walk_tree(words node, unsigned children, struct keys *keys) {
  enum { KEY = 4 };
  for (; node && keys->count < MOST_KEYS; node = node[children + 1]) {
    keys->addresses[keys->count++] = node + KEY;
    walk_tree(node[children], children, keys);
  }
}

static void walk_list(words node, unsigned key, struct keys *keys) {
  for (; node && keys->count < MOST_KEYS; node = node[0])
    keys->addresses[keys->count++] = node + key;
}

// {comparator, colour, root, ...} of nodes {colour, parent, left, right, key}
void leofuzz_walk_libstdcxx_tree(words tree, struct keys *keys) { walk_tree(tree[2], 2, keys); }

// {first, root, ...} of nodes {left, right, parent, colour, key}
void leofuzz_walk_libcxx_tree(words tree, struct keys *keys) { walk_tree(tree[1], 0, keys); }

// {buckets, their count, first, ...} of nodes {next, key}
void leofuzz_walk_libstdcxx_table(words table, struct keys *keys) { walk_list(table[2], 1, keys); }

// {buckets, their count, first, ...} of nodes {next, hash, key}
void leofuzz_walk_libcxx_table(words table, struct keys *keys) { walk_list(table[2], 2, keys); }

static void log_texts(uint32_t site, uint32_t block, uint32_t turn, uint8_t flags,
                      struct lf_text left, struct lf_text right) {
  lf_compare_log_append(
      &(struct lf_comparison){site, block, turn, flags | LF_COMPARES_BYTES | LF_COMPARES_STRINGS,
                              lf_bytes_operand((const uint8_t *)left.bytes, left.size, false),
                              lf_bytes_operand((const uint8_t *)right.bytes, right.size, false)});
}

void leofuzz_log_strings(uint32_t site, uint32_t block, reader *read_left, const void *left,
                         size_t left_size, reader *read_right, const void *right, size_t right_size,
                         size_t start, size_t count) {
  uint32_t turn = 0;
  if (lf_compare_log_take_turn(site, LF_TURNS_PER_SITE, &turn))
    log_texts(site, block, turn, 0, lf_part_of(read_left(left, left_size), start, count),
              read_right(right, right_size));
}

// As a switch with a case for each key. Either side may have come from the input.
void leofuzz_log_keys(uint32_t site, uint32_t block, reader *read_key, words container,
                      walker *walk, reader *read_wanted, const void *wanted, size_t wanted_size) {
  uint32_t turn = 0;
  if (!lf_compare_log_take_turn(site, LF_TURNS_PER_SITE, &turn))
    return;
  struct keys keys;
  keys.count = 0;
  walk(container, &keys);
  if (turn * keys.count >= KEYS_PER_SITE)
    return;
  for (uint32_t index = 0; index < keys.count; index++) {
    const struct lf_text key = read_key(keys.addresses[index], 0);
    if (key.size <= LONGEST_KEY) // an over-aligned value moves the key, and this is not it
      log_texts(site, block, turn * MOST_KEYS + index, LF_COMPARES_KEY,
                read_wanted(wanted, wanted_size), key);
  }
}
