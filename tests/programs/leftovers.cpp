// Leaves behind the kind of C++ state that standard input names, after checking that none is there.
#include <fstream>
#include <iostream>
#include <locale>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())
#define KIND(name) {#name, name},

static std::map<std::string, std::vector<int>> table{{"a long key that needs the heap", {1, 2}}};
static void *volatile sink;

struct Counted {
  ~Counted() { sink = nullptr; }
  int value = 0;
};
struct alignas(256) Wide {
  char bytes[256];
};
struct Commas : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
};

static void static_objects() {
  CHECK(table.size() == 1 && table.begin()->second.size() == 2);
  table.begin()->second.resize(1000);
  table["more"];
}
static void local_statics() {
  static std::string text(100, 'x');
  thread_local std::vector<int> list{1};
  CHECK(text.size() == 100 && list.size() == 1);
  text += text;
  list.push_back(2);
}
static void every_delete() {
  auto *array = new Counted[5];
  auto *wide = new Wide, *wides = new Wide[2];
  auto *quiet = new (std::nothrow) int;
  for (void *block : std::initializer_list<void *>{array, wide, wides, quiet, new int[9]})
    sink = block;
  CHECK(reinterpret_cast<size_t>(wide) % 256 == 0);
  delete[] array;
  delete wide;
  delete[] wides;
  delete quiet;
}
static void stream_formats() {
  CHECK(std::cout.good() && !(std::cout.flags() & std::ios::hex));
  std::cout << std::hex << 255 << std::endl;
  std::cout.rdbuf((new std::ostringstream)->rdbuf());
  std::cerr.setstate(std::ios::badbit);
}
static void unsynchronised_streams() {
  CHECK(std::ios::sync_with_stdio(false));
  std::cout << "x" << std::endl;
}
static void global_locale() {
  CHECK((std::ostringstream() << 1.5).str() == "1.5");
  std::locale::global(std::locale(std::locale(), new Commas));
}
static void exit_while_catching() {
  CHECK(!std::current_exception());
  try {
    (void)std::vector<int>(3).at(5);
  } catch (const std::out_of_range &) {
    exit(1);
  }
}
static void new_handler() { CHECK(!std::set_new_handler([] {})); }

int main() {
  std::ofstream(getenv("PID_LOG"), std::ios::app) << getpid() << '\n'; // target
  const std::map<std::string, void (*)()> kinds{
      KIND(static_objects) KIND(local_statics) KIND(every_delete) KIND(stream_formats)
      KIND(unsynchronised_streams) KIND(global_locale) KIND(exit_while_catching) KIND(new_handler)};
  std::string name;
  CHECK(!std::cin.eof() && std::cin >> name && std::cin.eof());
  kinds.at(name)();
}
