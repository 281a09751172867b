// As scopes.c, for C++.
#include <array>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

extern "C" int look();

namespace outer {
int level = 1;
const int constant = 12;
constexpr double half = 0.5;
enum class Mode { Slow, Fast };
enum Colour { Red, Green };

struct Base {
  virtual ~Base() {}
  int inherited = 5, hidden = 1;
};
struct Second {
  long other = 6;
};

class Reader : public Base, public Second {
  static const int most = 99;
  static int count;
  int position = 3, hidden = 2;
  Mode mode = Mode::Fast;
  Colour colour = Green;
  int &alias = position;

public:
  int next(const int &step, Base &base) {
    look(); // method
    int copied = 8, shared = 9;
    auto lambda = [this, copied, &shared] {
      return look() + copied + shared; // lambda
    };
    return lambda() + most + count + constant + half + level;
  }
};
int Reader::count = 21;
} // namespace outer

int level = 2;

struct Guard {
  int value = 1;
  Guard() {}
  Guard(const Guard &) {}
  ~Guard() { look(); }
};

struct Sized {
  int size;
};

template <typename T> void each(T item) {
  look(); // template
}

__attribute__((always_inline)) inline void inlined(int argument) {
  look(); // inlined
}

Guard returned(Guard passed) {
  Guard result;
  result.value = 4;
  look(); // returned
  return result;
}

int fail(int &stage, const Guard &) { throw stage = 2; }

void containers(const std::string &text, std::string_view view) {
  std::vector<Sized> numbers{{3}, {4}, {9}};
  numbers.pop_back();
  std::array<short, 3> fixed{5, 6, 7};
  std::unique_ptr<Sized> owned(new Sized{5}), absent;
  std::unique_ptr<char, void (*)(void *)> with_deleter((char *)calloc(1, 1), free);
  std::string alone[1] = {"one"};
  auto shared = std::make_shared<std::string>(40, 'x');
  look(); // containers
}

int main() {
  containers(std::string("a\0b", 3), "view");
  outer::Reader reader;
  reader.next(4, reader);
  each('a'), each(300u), each(Sized{7});
  int argument = 30;
  inlined(1); // call
  inlined(2);
  returned(Guard());
  int stage = 1;
  try {
    fail(stage, Guard()); // throwing
  } catch (int) {
  }
}
