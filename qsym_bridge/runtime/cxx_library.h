// For the models of libstdc++ and libc++.
#ifndef LEOFUZZ_CXX_LIBRARY_H
#define LEOFUZZ_CXX_LIBRARY_H

#include "tracer.h"

// Their argument may be a macro that gives the name.
#define LF_REAL(name) LF_JOIN(__real_, name)
#define LF_WRAPPER(name) LF_JOIN(__wrap_, name)
#define LF_JOIN(start, end) start##end

// Begins a model. The real function is weak, since a program has at most one of the libraries.
#define LF_CXX_MODEL(result, name, ...)                                                            \
  __attribute__((weak)) result LF_REAL(name) __VA_ARGS__;                                          \
  result LF_WRAPPER(name) __VA_ARGS__

#endif
