#include "core/memory/dense_reader.hpp"

#include <utility>

#include "core/base/parallel.hpp"
#include "core/base/progress.hpp"

namespace gpudiff {
namespace {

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
    const uint64_t end = share_start(rows, worker + 1, workers);
    for (uint64_t row = share_start(rows, worker, workers); row < end; ++row) {
      const uint64_t address = source.address_of(unflatten(row * width, source.shape));
      const auto* from = reinterpret_cast<const std::byte*>(address);
      copy(output + row * width * size, from, source.strides.back(), width);
    }
  });
}

}  // namespace

DenseReader::DenseReader(Array array) : array_(std::move(array)) {
  const Layout& layout = array_.layout;
  const Layout dense = dense_layout(0, layout.dtype, layout.shape);
  const auto keep = [&](const Slab& slab) { slabs_.push_back(slab); };
  for_each_slab(layout.shape, {layout, dense}, kPieceBytes / 2, keep);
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
