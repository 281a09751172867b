// Recognises the calls in which libstdc++ and libc++ compare strings, by their demangled names.
#ifndef LEOFUZZ_STRING_CALLS_H
#define LEOFUZZ_STRING_CALLS_H

#include "ir.h"

#include <optional>

namespace leofuzz {

// Readers and walkers are functions of afl_core/runtime/hooks/string_log.c, which knows the
// layouts.
struct StringOperand {
  llvm::StringRef reader;
  unsigned address;             // which argument it is
  std::optional<unsigned> size; // likewise, for a reader that needs it
};

// A string against another, or against each key of a container.
struct StringComparison {
  StringOperand left, right;
  std::optional<unsigned> start, count; // the arguments that choose a part of `left`
  llvm::StringRef walker;               // if `left` is a container; its reader is then the keys'
};

std::optional<StringComparison> stringComparisonOf(const llvm::Function &function);

} // namespace leofuzz

#endif
