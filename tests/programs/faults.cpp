// Commits the fault that standard input names. A kind whose name starts with `fine_` is no fault.
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cwchar>
#include <map>
#include <stdexcept>
#include <string>

#include <unistd.h>

// Weak, since glibc has them only from 2.38, and the builds without a sanitizer must link.
extern "C" size_t strlcpy(char *, const char *, size_t) noexcept __attribute__((weak));
extern "C" size_t strlcat(char *, const char *, size_t) noexcept __attribute__((weak));

#define KIND(name) {#name, name},

static char *volatile sink;
static volatile int zero, ten = 10;
static char global[10];
static const size_t large = (3 << 20) + 3;

static char *block(size_t size) { return sink = static_cast<char *>(malloc(size)); }
static char *freed(size_t size) {
  free(block(size));
  return sink;
}
__attribute__((noinline)) static void leak_local() {
  char local[10] = {};
  sink = local;
}
__attribute__((noinline)) static int recurse(int depth) {
  volatile char pad[200] = {};
  return depth < 0 ? 0 : recurse(depth + 1) + pad[zero];
}

static char *text(const char *constant) { return sink = const_cast<char *>(constant); }

static void fine_bounded_copies() {
  char *to = block(4);
  assert(strlcpy(to, text("too long"), 4) == 8 && !strcmp(to, "too"));
  assert(strlcpy(to, text("a"), ten) == 1 && strlcat(to, text("bcd"), 4) == 4 && !strcmp(to, "abc"));
  assert(strlcat(to, text("xy"), 2) == 4 && strlcpy(to, text("xy"), 0) == 2 && !strcmp(to, "abc"));
  assert(stpncpy(to, text("x"), zero + 4) == to + 1 && !memcmp(to, "x\0\0", 4));
  assert(stpcpy(to, text("xyz")) == to + 3 && memccpy(to, text("ab"), 'b', ten) == to + 2);
}
static void fine_last_byte() { block(10)[ten - 1] = block(large)[large - 1]; }
static void fine_empty_block() { block(0)[zero] = 1; }
static void fine_whole_copy() { memcpy(block(13), block(13), ten + 3); }
static void fine_refused_allocation() { assert(!block(size_t{1} << 40) && !(sink = (char *)calloc(-1, 2))); }
static void heap_overflow() { block(10)[ten] = 1; }
static void heap_underflow() { block(10)[zero - 1] = 1; }
static void far_overflow() { block(10)[ten * 100] = 1; }
static void large_overflow() { block(large)[large + zero] = 1; }
static void large_underflow() { block(large)[zero - 1] = 1; }
static void use_after_free() { zero = freed(10)[0]; }
static void large_use_after_free() { zero = freed(large)[large / 2]; }
static void use_after_realloc() {
  char *old = block(large);
  sink = static_cast<char *>(realloc(old, 2 * large));
  zero = *static_cast<volatile char *>(old);
}
static void double_free() { free(freed(10)); }
static void bad_free() { free(block(32) + zero + 16); }
static void mismatched_free() { sink = new char[10], free(sink); }
static void failed_new() { sink = new char[size_t{1} << 40]; }
static void global_overflow() { (sink = global)[ten] = 1; }
static void stack_overflow() {
  char local[10];
  (sink = local)[ten] = 1;
}
static void use_after_return() { leak_local(), zero = *sink; }
static void copy_overflow() { memcpy(block(9), global, ten); }
static void copy_overlap() { block(20), memcpy(sink + 1, sink, ten); }
static void fill_negative() { memset(block(10), 0, zero - 1L); }
static void null_pointer() { *(sink = nullptr, sink) = 1; }
static void null_in_library() { zero = puts((sink = nullptr, sink)); }
static void bad_call() { reinterpret_cast<void (*)()>((sink = nullptr, sink))(); }
static void division() { zero = ten / zero; }
static void assertion() { assert(zero); }
static void trap() { __builtin_trap(); }
static void uncaught() { throw std::runtime_error("uncaught"); }
static void recursion() { zero = recurse(0); }
static void strlcpy_overflow() { strlcpy(block(3), text("too long"), ten); }
static void strlcat_overflow() { strlcat(strcpy(block(3), "a"), text("too long"), ten); }
static void stpncpy_overflow() { sink = stpncpy(block(9), text("a"), ten); }
static void memccpy_overflow() { sink = (char *)memccpy(block(3), text("too long"), 'g', ten); }
static void wmemset_overflow() { sink = (char *)wmemset((wchar_t *)block(39), L'a', ten); }
static void string_overflow() { strcpy(block(3), sink = const_cast<char *>("too long")); }

int main() {
  FILE *log = fopen(getenv("PID_LOG"), "a"); // target
  fprintf(log, "%d\n", getpid());
  fclose(log);
  const std::map<std::string, void (*)()> kinds{
      KIND(fine_last_byte) KIND(fine_empty_block) KIND(fine_whole_copy)
      KIND(fine_refused_allocation) KIND(heap_overflow) KIND(heap_underflow) KIND(far_overflow)
      KIND(large_overflow) KIND(large_underflow) KIND(use_after_free) KIND(large_use_after_free)
      KIND(use_after_realloc) KIND(double_free) KIND(bad_free) KIND(mismatched_free)
      KIND(failed_new) KIND(global_overflow) KIND(stack_overflow) KIND(use_after_return)
      KIND(copy_overflow) KIND(copy_overlap) KIND(fill_negative) KIND(null_pointer)
      KIND(null_in_library) KIND(bad_call) KIND(division) KIND(assertion) KIND(trap) KIND(uncaught)
      KIND(recursion) KIND(string_overflow) KIND(fine_bounded_copies) KIND(strlcpy_overflow)
      KIND(strlcat_overflow) KIND(stpncpy_overflow) KIND(memccpy_overflow) KIND(wmemset_overflow)};
  char name[64] = {};
  fread(name, 1, sizeof name - 1, stdin);
  kinds.at(name)();
}
