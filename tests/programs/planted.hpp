// The data of the test programs: element i holds i, but for three. support/planted.py says the same.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

#define REQUIRE(condition)                                     \
  do {                                                         \
    if (!(condition)) {                                        \
      printf("HARMED at line %d: %s\n", __LINE__, #condition); \
      exit(1);                                                 \
    }                                                          \
  } while (false)

constexpr int kCount = 1024;

inline std::vector<float> ramp(size_t count = kCount) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i % 65536);
  return values;
}

inline std::vector<float> planted(size_t count = kCount) {
  std::vector<float> values = ramp(count);
  values[0] += 1;
  values[500] += 5;
  values[count - 1] += 2;
  return values;
}

extern "C" inline __attribute__((noinline)) void stop_here() { asm volatile(""); }

inline int finish() {
  puts("FINISHED UNHARMED");
  fflush(stdout);
  return 0;
}
