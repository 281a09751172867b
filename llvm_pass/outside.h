// What code without bitcode may do with the program's functions and memory.
#ifndef LEOFUZZ_OUTSIDE_H
#define LEOFUZZ_OUTSIDE_H

#include "ir.h"

namespace leofuzz::flow {

enum class Conduct : uint8_t {
  Inert,      // a sanitizer's runtime
  Plain,      // may return a pointer into its first argument, and keeps none
  Copies,     // between its first two arguments
  Keeps,      // pointers, to link them or give them back later
  CxxLibrary, // that too, and calls virtual functions of classes derived from its own
  Opens,      // loads code, which may use all that the program exports
  LooksUp,    // gives out what has a name: the program's, a plugin's or an unknown library's
  Unknown,    // may call whatever it can get to, now or later
};

constexpr uint32_t anyArgument = UINT32_MAX;

struct Outside {
  Conduct conduct = Conduct::Plain;
  uint32_t callbacks = 0; // a bit for each argument that is a function for it to call
  bool callsLater = true; // and not only before it returns
};

// For a function or variable that the bitcode only declares.
Outside outsideOf(const llvm::GlobalValue &symbol);

// Whether the C++ library may call the functions of a virtual table with this type_info.
bool extendsLibraryClass(const llvm::Constant &typeInfo);

// `main`, a harness's functions, and the replacements that libraries call by name.
bool isEntryPoint(const llvm::Function &function);

} // namespace leofuzz::flow

#endif
