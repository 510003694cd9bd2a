// Arrays in host memory, and no CUDA.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>

#include "planted.hpp"

struct Particle {
  float x;
  int32_t id;
  double mass;
};
struct Point {
  float x, y, z;
};
using FloatPointer = float*;

float global[kCount];
float matrix[32][32];
Particle particles[100], other_particles[100];
Point points[10];

int main(int argc, char** argv) {
  const size_t count = argc > 1 ? strtoull(argv[1], nullptr, 10) : kCount;
  const std::vector<float> heap = planted(count);
  const std::vector<float> good = ramp(count);
  const std::vector<float> empty;
  float stack[kCount];
  std::copy_n(heap.begin(), kCount, stack);
  std::copy_n(heap.begin(), kCount, global);
  std::copy_n(heap.begin(), kCount, &matrix[0][0]);
  const int n = kCount, rows = 32, negative = -4;
  const float* p = heap.data();
  const FloatPointer typed = global;
  const void* untyped = p;
  const float* null = nullptr;
  const auto* wild = reinterpret_cast<const float*>(0x1000);
  // How device memory looks to a debugger.
  const auto* guarded =
      static_cast<const float*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const std::array<int64_t, 3> big{INT64_MAX, INT64_MAX - 1, INT64_MIN};
  const std::array<std::complex<float>, 2> waves{{{1, 2}, {3, 4}}};
  const float scale = 2;
  for (int i = 0; i < 100; ++i)
    particles[i] = other_particles[i] = {0.5F * static_cast<float>(i), i, 2.0 * i};
  for (int i = 0; i < 10; ++i) points[i] = {static_cast<float>(i), 1, 2};
  other_particles[7].id = -1;
  other_particles[3].mass = 100;
  for (int step = 0; step < 3; ++step) {
    stop_here();
    global[10] += 1;
  }
  asm volatile("" ::"r"(stack), "r"(&n), "r"(&rows), "r"(&negative), "r"(typed), "r"(untyped), "r"(null),
               "r"(wild), "r"(guarded), "r"(&big), "r"(&waves), "r"(&scale));
  REQUIRE(heap == planted(count));
  return finish();
}
