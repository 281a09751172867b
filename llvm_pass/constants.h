// What the program compares its data with.
#ifndef LEOFUZZ_CONSTANTS_H
#define LEOFUZZ_CONSTANTS_H

#include "ir.h"

#include <optional>
#include <set>
#include <string>

namespace leofuzz {

// A library function that compares or searches bytes.
struct ByteComparison {
  llvm::StringRef name;
  unsigned left, right;           // which arguments point at the bytes
  std::optional<unsigned> length; // which argument bounds them
  bool stopsAtNul;
};

// Null unless the call is to such a function, with arguments of the expected types.
const ByteComparison *byteComparisonOf(const llvm::CallBase &call);

// Dictionary tokens: strings, and little-endian integers wider than a byte.
std::set<std::string> comparedConstants(const llvm::Module &module);

} // namespace leofuzz

#endif
