// Fails each of UBSan's checks once, for tests/jobs/record.sh.
#include <climits>

struct Base {
  virtual ~Base() {}
};
struct Other : Base {};
enum Small { ONE, TWO };

volatile long sink;
__attribute__((returns_nonnull)) char *never_null(char *text) { return text; }
__attribute__((nonnull)) void takes(char *) {}
int no_return() {}

int main(int one, char **) {
  char *null = nullptr, bytes[16] = {7, 7, 7, 7};
  sink = (long)(null + one);
  sink = (long)((char *)1 - one);
  sink = (long)((char *)-1 + 2 * one);
  sink = *(int *)(bytes + one);
  sink = (long)__builtin_assume_aligned(bytes + one, 8);
  sink = INT_MAX + one;
  sink = -(INT_MIN * one);
  sink = 0u - one;
  sink = 1.0 / (one - 1);
  sink = __builtin_ctz(one - 1);
  bytes[8] = 1000 * one;
  sink = -one << 1;
  sink = one << (40 * one);
  sink = bytes[16 * one];
  char varying[one - 1];
  sink = (int)(1e20 * one);
  sink = *(bool *)bytes;
  sink = *(Small *)bytes;
  ((int (*)(int))takes)(1);
  never_null(null);
  takes(null);
  Base base;
  sink = (long)static_cast<Other *>(&base);
  return no_return();
}
