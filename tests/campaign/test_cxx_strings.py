"""Comparison feedback passes the comparisons and look-ups of both C++ libraries."""

import pytest
from campaign_support import loaded

from leofuzz._campaign.campaign import Budget

# On `word`, from the input. KEY is a text of its own, which is in no dictionary.
CONDITIONS = [
    "word == KEY",
    "!(string(KEY) != word)",
    "view == KEY",
    "view == string_view(KEY)",
    "(word <=> KEY) == 0",
    "word.compare(KEY) == 0",
    "word.compare(string(KEY)) == 0",
    "word.size() > 2 && word.compare(2, 99, KEY) == 0",
    "word.compare(0, 99, KEY, 9) == 0",
    "view.compare(KEY) == 0",
    "word.find(KEY, 2) != word.npos",
    "view.find(KEY) != word.npos",
    "word.rfind(KEY, 0) == 0",
    "word.starts_with(KEY)",
    "view.ends_with(KEY)",
    "ordered.count(word) && ordered.at(word) == 7",
    "ordered[word] == 7",
    "hashed[word] == 7",
    "is_seven(hashed, word)",
    "is_seven(transparent, view)",
    "is_seven(of_views, view)",
    "set<string>{KEY}.contains(word)",
    "unordered_set<string>{KEY}.count(word)",
    "map<string, int>{{word, 1}}.count(KEY)",
    "is_seven(hashed, counted(word))",
]
HEADERS = ("iostream", "map", "set", "string", "unordered_map", "unordered_set")
PROGRAM = """
using namespace std;
volatile int sink;
const char *hidden(const char *text) { return text; }
template <class Container> Container filled() {
  static const char others[] = "the other keys are the ends of this";
  Container container;
  for (const char *other = others; *other; ++other)
    container[other] = 1;
  container[hidden("seventh heaven")] = 7;
  return container;
}
auto ordered = filled<map<string, int>>();
auto transparent = filled<map<string, int, less<>>>();
auto hashed = filled<unordered_map<string, int>>();
auto of_views = filled<unordered_map<string_view, int>>();
template <class Container, class Key> bool is_seven(const Container &container, const Key &key) {
  const auto found = container.find(key);
  return found != container.end() && found->second == 7;
}
string counted(const string &field) { return field.empty() ? "" : field.substr(1, field[0]); }
int main() {
  const int choice = cin.get() - 'A';
  string word;
  getline(cin, word);
  const string_view view = word;
"""


@pytest.mark.parametrize("library", ["stdc++", "c++"])
def test_each_keyword_is_found(work, library):
    code = "".join(f"#include <{name}>\n" for name in HEADERS) + PROGRAM
    for number, condition in enumerate(CONDITIONS):
        condition = condition.replace("KEY", f'hidden("{number} is the keyword")')
        code += (
            f"  if (choice == {number} && {condition})\n    sink = {number}; // gate {number}.\n"
        )
        work.write(f"seeds/{number}", f"{chr(ord('A') + number)}\5hello\n")
    work.write("words.cpp", code + "}\n")
    work.bitcode("words.cpp", flags=("-g", "-std=c++20", f"-stdlib=lib{library}"))
    targets = [work.line("words.cpp", f"// gate {number}.") for number in range(len(CONDITIONS))]
    work.static(targets, "--", f"-l{library}")
    folders = {"out": work.path / "out", "seeds": work.path / "seeds"}
    with loaded(work.path / "leofuzz-build", **folders) as campaign:
        campaign.run(Budget(execs=200))
        engine = campaign.handler.search.engine
        engine.set_budget(None, None)
        for seed in range(len(CONDITIONS)):  # one short turn each
            engine.try_edits(engine.find_edits(seed, 128, ()))
        status = campaign.finish(campaign.run(Budget(execs=1)))
    states = zip(CONDITIONS, status.targets, strict=True)
    assert [condition for condition, target in states if target.state != "reached"] == []
