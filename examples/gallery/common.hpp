// What the gallery's programs share.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

inline void must(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(status));
  exit(1);
}

template <class T>
T* zeros(size_t count) {
  T* buffer = nullptr;
  must(cudaMalloc(&buffer, count * sizeof(T)));
  must(cudaMemset(buffer, 0, count * sizeof(T)));
  return buffer;
}

template <class T, class Make>
T* upload(size_t count, Make make) {
  static std::mt19937 generator(1);
  std::vector<T> values(count);
  for (T& value : values) value = make(generator);
  T* buffer = zeros<T>(count);
  must(cudaMemcpy(buffer, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  return buffer;
}

// Multiples of 1/128 from -2 to 2, so that short sums are exact and only the bug shows.
inline float* exact_values(size_t count) {
  return upload<float>(count, [](std::mt19937& generator) { return (generator() % 513) / 128.0F - 2; });
}

// From -limit to limit, with every digit in use.
inline float* rough_values(size_t count, float limit) {
  return upload<float>(count, [=](std::mt19937& generator) { return (generator() * 0x1p-31 - 1) * limit; });
}

// Where the checks stop.
__attribute__((noinline)) inline void finished() {
  must(cudaGetLastError());
  must(cudaDeviceSynchronize());
}
