// For code that both g++ and nvcc compile.
#pragma once

#include <cstring>

#ifdef __CUDACC__
#define GPUDIFF_SHARED __host__ __device__ __forceinline__
#else
#define GPUDIFF_SHARED __attribute__((always_inline)) inline
#endif

namespace gpudiff {

template <class To, class From>
GPUDIFF_SHARED To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
GPUDIFF_SHARED T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
GPUDIFF_SHARED T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
GPUDIFF_SHARED T divide_up(T a, T b) {
  return (a + b - 1) / b;
}

}  // namespace gpudiff
