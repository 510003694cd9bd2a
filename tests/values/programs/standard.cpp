// The standard library's containers.
#include <array>
#include <complex>
#include <memory>
#include <span>
#include <valarray>
#include <vector>

#include "truth.hpp"

struct Point {
  float x, y;
};
struct Samples : std::vector<short> {
  using vector::vector;
};
struct PoolDeleter {
  float* pool;
  void operator()(float*) const {}
};

int main(int, char** argv) {
  Truth truth(argv[1]);

  std::vector<float> vector(5);
  vector.reserve(9);
  const auto& reference = vector;
  auto iterator = vector.begin() + 2;
  std::vector<double> empty;
  std::vector<std::complex<double>> complexes(2);
  std::vector<std::array<int, 3>> triples(2);
  std::vector<Point> points(3);
  std::vector<std::vector<float>> nested(2, vector);
  std::vector<bool> bits(4);
  Samples derived(4);
  std::valarray<double> valarray(3);
  truth.dense("vector", "float32", {5}, vector.data());
  truth.dense("vector @", "float32", {5}, vector.data());
  truth.dense("reference", "float32", {5}, vector.data());
  truth.pointer("iterator", "float32", &*iterator);
  truth.dense("empty", "float64", {0}, empty.data());
  truth.dense("complexes", "complex128", {2}, complexes.data());
  truth.dense("triples", "int32", {2}, triples.data(), {3});
  truth.structs("points", {3}, points.data(), {{"x", "float32", 0}, {"y", "float32", 4}});
  truth.dense("derived", "int16", {4}, derived.data());
  truth.dense("valarray", "float64", {3}, &valarray[0]);
  truth.refused("bits", "vector<bool> packs.*uint8_t");
  truth.refused("nested", "Name one object");
  truth.refused("&vector", "as in [*]POINTER");

  std::array<float, 4> array{};
  std::array<float, 0> no_array;
  auto* device_array = unreadable<std::array<float, 4>>();
  truth.dense("array", "float32", {4}, array.data());
  truth.dense("no_array", "float32", {0}, no_array.data());
  truth.dense("*device_array", "float32", {4}, unreadable<float>());
  truth.pointer("device_array", "float32", device_array, {4});

  std::span<float> span(unreadable<float>(), 6);
  std::span<float, 4> fixed_span(array);
  std::span<char> huge_span(unreadable<char>(), 5'000'000'000);
  truth.dense("span", "float32", {6}, span.data());
  truth.dense("fixed_span", "float32", {4}, array.data());
  truth.starts("huge_span", "int8", {5'000'000'000}, huge_span.data());

  auto unique = std::make_unique<int[]>(3);
  std::unique_ptr<float, void (*)(float*)> with_function(unreadable<float>(), [](float*) {});
  std::unique_ptr<float[], PoolDeleter> with_state(unreadable<float>(), PoolDeleter{array.data()});
  std::shared_ptr<double[]> shared(new double[2]);
  std::shared_ptr<void> shared_untyped = shared;
  std::unique_ptr<float> released;
  truth.pointer("unique", "int32", unique.get());
  truth.pointer("with_function", "float32", with_function.get());
  truth.pointer("with_state", "float32", with_state.get());
  truth.pointer("shared", "float64", shared.get());
  truth.pointer("shared_untyped", nullptr, shared.get());
  truth.refused("released", "null");

  // What a container's bytes may hold before its constructor has run.
  const std::uintptr_t base = 0x600000000000;
  std::uintptr_t words[][3] = {{base + 8, base, base + 16},
                               {base, base + 6, base + 16},
                               {base, base + 32, base + 16},
                               {base, ~std::uintptr_t{2}, 0},
                               {base, base, 0},
                               {0, 4, 0}};
  auto* backwards = reinterpret_cast<std::vector<float>*>(words[0]);
  auto* ragged = reinterpret_cast<std::vector<float>*>(words[1]);
  auto* overfull = reinterpret_cast<std::vector<float>*>(words[2]);
  auto* negative = reinterpret_cast<std::span<float>*>(words[3]);
  auto* absurd = reinterpret_cast<std::span<float>*>(words[4]);
  auto* null_span = reinterpret_cast<std::span<float>*>(words[5]);
  auto* unmapped = unreadable<std::vector<float>>();
  truth.refused("*backwards", "ends before it begins.*not constructed");
  truth.refused("*ragged", "does not fit its storage");
  truth.refused("*overfull", "does not fit its storage");
  truth.refused("*negative", "negative extent .-3.");
  truth.refused("*absurd", "spans .* not constructed");
  truth.refused("*null_span", "null");
  truth.refused("*unmapped", "Cannot access memory");

  stop_here();
  return 0;
}
