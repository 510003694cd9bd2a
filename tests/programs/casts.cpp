// The numbers 0 to 11 as bfloat16 bits, held in several ways.
#include <array>
#include <cstdint>
#include <cstring>

#include "planted.hpp"

using bf16 = uint16_t;  // Only holds the bits.
using half = float;     // Another type under a dtype's name.
using real = float;
struct Pair {
  float first, second;
};

uint16_t table[12];
void* untyped = table;

int main() {
  std::vector<real> floats = ramp(12);
  for (size_t i = 0; i < floats.size(); ++i) memcpy(&table[i], reinterpret_cast<char*>(&floats[i]) + 2, 2);
  const std::vector<bf16> vector(std::begin(table), std::end(table));
  std::array<uint16_t, 12> inline_array{};
  memcpy(inline_array.data(), table, sizeof table);
  const half* halves = floats.data();
  const auto address = reinterpret_cast<uintptr_t>(table);
  const Pair pair{};
  const real one = 1;
  stop_here();
  asm volatile("" ::"r"(&inline_array), "r"(halves), "r"(address), "r"(&pair), "r"(&one));
  return finish();
}
