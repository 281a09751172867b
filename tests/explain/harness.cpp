// A harness whose marked lines lie behind what C++ adds: virtual calls and exceptions.
#include <cstddef>
#include <cstdint>

volatile int sink;

struct Shape {
  virtual void draw() { sink = 1; }
};
struct Rare : Shape {
  void draw() override {
    sink = 2; /* METHOD */
  }
};

static void check(size_t size) {
  if (size == 9999999) /* CATCH_GUARD */
    throw 1;
}

static void draw(Shape *shape) { shape->draw(); }

static void usual() { sink = 3; }
static void listed() {
  sink = 4; /* TABLE */
}
static void (*const handlers[])() = {usual, usual, listed};

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 4)
    return 0;
  try {
    check(size);
  } catch (int) {
    sink = 5; /* CATCH */
  }
  Shape plain;
  Shape *shape = &plain;
  if (data[1] == 400) /* METHOD_GUARD */
    shape = new Rare;
  draw(shape);
  handlers[data[2] & 1](); /* TABLE_GUARD */
  return 0;
}
