#include "memory/tiling.hpp"

#include <algorithm>
#include <utility>

#include "base/parallel.hpp"
#include "base/progress.hpp"

namespace gpudiff {
namespace {

// The largest slab that fits: the first axis that is cut, and how much of it.
std::pair<size_t, int64_t> choose_cut(Shape shape, const std::vector<Layout>& moved, uint64_t limit) {
  const auto fits = [&] {
    return std::ranges::all_of(moved, [&](const Layout& layout) {
      return pack({0, layout.dtype, shape, layout.strides}).gather.bytes() <= limit;
    });
  };
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t fitting = 0;
    for (int64_t too_many = shape[axis] + 1; too_many - fitting > 1;) {
      shape[axis] = fitting + (too_many - fitting) / 2;
      (fits() ? fitting : too_many) = shape[axis];
    }
    if (fitting > 0) return {axis, fitting};
    shape[axis] = 1;
  }
  throw std::logic_error("the piece size is smaller than one element");
}

template <size_t kSize>
void copy_row(std::byte* output, const std::byte* row, int64_t stride, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i, row += stride) memcpy(output + i * kSize, row, kSize);
}

void copy_dense(const Layout& source, std::byte* output) {
  const uint64_t size = size_of(source.dtype);
  const uint64_t width = source.shape.back();
  const uint64_t rows = source.count() / width;
  const auto copy = size == 1   ? copy_row<1>
                    : size == 2 ? copy_row<2>
                    : size == 4 ? copy_row<4>
                    : size == 8 ? copy_row<8>
                                : copy_row<16>;
  const size_t workers = workers_for(source.count() * size);
  run_parallel(workers, [&](size_t worker) {
    for (uint64_t row = share_start(rows, worker, workers); row < share_start(rows, worker + 1, workers);
         ++row) {
      const uint64_t from = source.address_of(unflatten(row * width, source.shape));
      copy(output + row * width * size, reinterpret_cast<const std::byte*>(from), source.strides.back(),
           width);
    }
  });
}

}  // namespace

void for_each_slab(const Shape& shape, const std::vector<Layout>& moved, uint64_t limit,
                   const std::function<bool(const Slab&)>& visit) {
  const uint64_t total = count_of(shape);
  if (total == 0) return;
  if (moved.empty() || shape.empty()) {
    visit({Index(shape.size(), 0), shape, 0});
    return;
  }
  const auto [axis, most] = choose_cut(shape, moved, limit);
  for (uint64_t first = 0; first < total;) {
    Slab slab{unflatten(first, shape), shape, first};
    std::fill_n(slab.shape.begin(), axis, 1);
    slab.shape[axis] = std::min(most, shape[axis] - slab.start[axis]);
    if (!visit(slab)) return;
    first += count_of(slab.shape);
  }
}

DenseReader::DenseReader(Array array) : array_(std::move(array)) {
  const Layout& layout = array_.layout;
  for_each_slab(layout.shape, {layout, dense_layout(0, layout.dtype, layout.shape)}, kPieceBytes / 2,
                [&](const Slab& slab) {
                  slabs_.push_back(slab);
                  return true;
                });
}

std::span<const std::byte> DenseReader::next() {
  if (done_ == slabs_.size()) return {};
  if (done_ > 0) ProgressScope::report(static_cast<double>(done_) / static_cast<double>(slabs_.size()));
  const Layout piece = array_.memory->piece(slabs_[done_++].of(array_.layout), nullptr);
  const size_t size = piece.count() * size_of(piece.dtype);
  if (piece.is_dense()) return {reinterpret_cast<const std::byte*>(piece.address), size};
  reordered_.resize(size);
  copy_dense(piece, reordered_.data());
  return reordered_;
}

}  // namespace gpudiff
