#include "engine/compare/pair.hpp"

#include "core/base/progress.hpp"
#include "core/memory/tiling.hpp"

namespace gpudiff {

Pair::Pair(Array actual, Array expected) : actual_(std::move(actual)), expected_(std::move(expected)) {
  if (actual_.layout.shape != expected_.layout.shape) throw std::logic_error("a pair needs one shape");
  cuda::ContextPtr home = actual_.memory->context();
  if (!home) home = expected_.memory->context();
  try {
    if (home) gpu_ = kept_gpu(home);
  } catch (const cuda::Failure& failure) {
    fallback_reason_ = failure.what();
  }
}

Pair Pair::viewed_as(const Layout& actual, const Layout& expected) const {
  if (actual.shape != expected.shape) throw std::logic_error("a pair needs one shape");
  Pair other = *this;
  other.actual_.layout = actual;
  other.expected_.layout = expected;
  return other;
}

bool Pair::is_whole() const {
  return actual_.memory->is_whole(context()) && expected_.memory->is_whole(context());
}

Tile Pair::bring(const Layout& actual, const Layout& expected, uint64_t first) {
  const Layout near_actual = actual_.memory->piece(actual, context());
  return {plan_walk(near_actual, expected_.memory->piece(expected, context()), first), gpu_.get()};
}

void Pair::for_each_tile(const std::function<void(const Tile&)>& visit) {
  const auto total = static_cast<double>(actual_.layout.count());
  std::vector<Layout> moved;
  for (const Array* side : {&actual_, &expected_}) {
    if (!side->memory->is_whole(context())) moved.push_back(side->layout);
  }
  // A GPU that has no room for a piece fails on the first and largest, before anything is visited.
  bool started = false;
  try {
    for_each_slab(actual_.layout.shape, moved, kPieceBytes, [&](const Slab& slab) {
      if (started) ProgressScope::report(static_cast<double>(slab.first) / total);
      const Tile tile = bring(slab.of(actual_.layout), slab.of(expected_.layout), slab.first);
      started = true;
      visit(tile);
    });
  } catch (const cuda::Failure& failure) {
    if (started || !gpu_) throw;
    fallback_reason_ = failure.what();
    gpu_.reset();
    for_each_tile(visit);
  }
}

std::vector<Sample> Pair::samples(std::span<const uint64_t> flats) {
  std::vector<Sample> found;
  if (is_whole()) {
    // Falling back to the CPU could cut the arrays into tiles, which is handled below.
    for_each_tile([&](const Tile& tile) {
      if (tile.count() == actual_.layout.count()) found = tile.samples(flats);
    });
  }
  for (uint64_t flat : flats.subspan(found.size())) {
    const Slab one{unflatten(flat, actual_.layout.shape), Shape(actual_.layout.shape.size(), 1), flat};
    found.push_back(bring(one.of(actual_.layout), one.of(expected_.layout), flat).samples({&flat, 1})[0]);
  }
  return found;
}

}  // namespace gpudiff
