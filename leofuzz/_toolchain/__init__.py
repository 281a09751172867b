"""Finds LLVM, and compiles the pass and the runtime against it."""
