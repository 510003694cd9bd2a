// Two arrays of one shape, and the processor that reads them: the GPU where either side is on one.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/memory/memory.hpp"
#include "engine/compare/tile.hpp"

namespace gpudiff {

class Pair {
 public:
  Pair(Array actual, Array expected);
  // For folds that look at one side.
  explicit Pair(const Array& only) : Pair(only, only) {}

  const Array& actual() const { return actual_; }
  const Array& expected() const { return expected_; }
  // Other views of the same two memories, on the same processor.
  Pair viewed_as(const Layout& actual, const Layout& expected) const;

  bool is_on_gpu() const { return gpu_ != nullptr; }
  // Why data on a GPU was compared on the CPU, if it was.
  const std::string& fallback_reason() const { return fallback_reason_; }
  // Whether both sides are at hand, so that another pass moves nothing.
  bool is_whole() const;

  // In order of flat index.
  void for_each_tile(const std::function<void(const Tile&)>& visit);
  std::vector<Sample> samples(std::span<const uint64_t> flats);

  template <class Fold>
  typename Fold::State fold(const Fold& fold) {
    typename Fold::State total{};
    for_each_tile([&](const Tile& tile) { Fold::merge(total, tile.fold(fold)); });
    return total;
  }

 private:
  cuda::ContextPtr context() const { return gpu_ ? gpu_->context() : nullptr; }
  Tile bring(const Layout& actual, const Layout& expected, uint64_t first);

  Array actual_;
  Array expected_;
  std::shared_ptr<Gpu> gpu_;
  std::string fallback_reason_;
};

}  // namespace gpudiff
