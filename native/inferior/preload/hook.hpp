// How a file declares the driver functions that it hooks. interpose.cpp then puts them in the program's way.
//
// A file lists its hooks as rows of a macro, and passes that to GPUDIFF_DEFINE_HOOKS. A row is
//   X(symbol, name for cuGetProcAddress, CUDA version that introduced this form, handler, parameters...)
// and its handler takes the real function, then the arguments. A symbol can be hooked in one file only.
#pragma once

#include <cuda.h>

#include "inferior/preload/lookup.hpp"

namespace gpudiff::preload {

template <class... Arguments>
using Real = CUresult (*)(Arguments...);

struct Hook {
  const char* symbol;
  const char* name;
  int since;
  void* (*replacement)();
};

// A call by link goes on to the next definition, which may be another tool's. A looked-up one stands for the
// driver's own function: sent to that tool, it would loop if the tool is who looked it up.
void* real_function(const char* symbol, bool linked);

}  // namespace gpudiff::preload

// Rows that have a twin for programs with a default stream for each thread. Functions that take a stream
// name it _ptsz, and synchronous copies and fills _ptds.
#define GPUDIFF_WITH_PTSZ(X, symbol, ...) X(symbol, __VA_ARGS__) X(symbol##_ptsz, __VA_ARGS__)
#define GPUDIFF_WITH_PTDS(X, symbol, ...) X(symbol, __VA_ARGS__) X(symbol##_ptds, __VA_ARGS__)

// The linker gathers the rows of all files in one section.
#define GPUDIFF_HOOK(symbol, name, since, handler, ...)                                                    \
  template <bool kLinked, class... Arguments>                                                              \
  CUresult hook_##symbol(Arguments... arguments) {                                                         \
    static void* real;                                                                                     \
    if (!real) real = real_function(#symbol, kLinked);                                                     \
    if (!real) return CUDA_ERROR_NOT_INITIALIZED;                                                          \
    return handler(reinterpret_cast<Real<Arguments...>>(real), arguments...);                              \
  }                                                                                                        \
  __attribute__((used)) const Real<__VA_ARGS__> linked_##symbol asm("gpudiff_linked_" #symbol) =           \
      hook_##symbol<true, __VA_ARGS__>;                                                                    \
  __attribute__((used, section("gpudiff_hooks"), aligned(alignof(Hook)))) constinit Hook row_##symbol = {  \
      #symbol, name, since, [] {                                                                           \
        return reinterpret_cast<void*>(static_cast<Real<__VA_ARGS__>>(hook_##symbol<false, __VA_ARGS__>)); \
      }};

// The exported symbols are jumps, so that they need no parameter names, and cannot clash with cuda.h.
#define GPUDIFF_EXPORT_HOOK(symbol, ...)                       \
  ".globl " #symbol "; .type " #symbol ", @function; " #symbol \
  ": .cfi_startproc; endbr64; "                                \
  "jmp *gpudiff_linked_" #symbol "(%rip); .cfi_endproc; .size " #symbol ", . - " #symbol ";"

// Use it inside an unnamed namespace in gpudiff::preload.
#define GPUDIFF_DEFINE_HOOKS(ROWS) \
  ROWS(GPUDIFF_HOOK)               \
  asm(".pushsection .text;" ROWS(GPUDIFF_EXPORT_HOOK) ".popsection")
