// The golden reports in tests/jobs/reports/ have this file's lines too.
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

volatile int sink;

namespace geometry {
template <typename Number> struct Row {
  std::vector<Number> cells = std::vector<Number>(4);
  Number operator[](size_t at) const {
    return cells.data()[at]; // cell
  }
};

namespace {
int total(const Row<int> &row, const std::string &picks) {
  int sum = 0;
  std::for_each(picks.begin(), picks.end(), [&](unsigned char pick) {
    sum += row[pick == '!' ? 4 : 0]; // lambda
  });
  return sum;
}
} // namespace
} // namespace geometry

int main(int, char **argv) {
  char text[8] = {};
  FILE *file = fopen(argv[1], "rb");
  fread(text, 1, 7, file);
  fclose(file);
  sink = geometry::total({}, text);
}
