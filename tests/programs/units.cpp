// As units.c, for what C++ adds.
#include <cstdio>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#define TEN(x) x x x x x x x x x x
#define BULK TEN(TEN(sink += 1;))

static volatile int sink;

inline std::vector<std::string> &events() {
  static std::vector<std::string> all;
  return all;
}

struct Noted {
  explicit Noted(const char *name) { BULK events().push_back(name); }
};

Noted first("first"), second("second");

template <int N> struct Shared {
  static inline int value = N + sink * 0;
  static int add(int more) { BULK return value += more; }
};

struct Shape {
  virtual ~Shape() = default;
  virtual int sides() const { return 0; }
};

struct Square : Shape {
  int sides() const override { return 4; }
};

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

static Shape *make() { BULK return new Square; }
static void fail() { BULK throw Failure("as planned"); }

static bool catches() {
  try {
    fail();
  } catch (const Failure &failure) {
    return failure.what() == std::string("as planned");
  }
  return false;
}

int main() {
  if (std::getchar() == 'x')
    return 1;
  Shape *shape = make();
  const bool is_square = shape->sides() == 4 && dynamic_cast<Square *>(shape);
  delete shape;
  const bool is_in_order = events() == std::vector<std::string>{"first", "second"};
  if (is_square && is_in_order && catches() && Shared<2>::add(3) == 5 && Shared<2>::value == 5)
    sink = 1; // sound
  return 0;
}
