#include "engine/operand/unpacked.hpp"

#include <algorithm>

#include "core/base/parallel.hpp"
#include "engine/compare/gpu.hpp"

namespace gpudiff {
namespace {

Layout layout_of(const Span& bytes) {
  return dense_layout(bytes.begin, DType::uint8, {static_cast<int64_t>(bytes.size())});
}

class UnpackedMemory : public Memory {
 public:
  UnpackedMemory(const Layout& used, std::shared_ptr<Memory> packed)
      : Memory(used), packed_(std::move(packed)) {}

  std::string route() const override { return packed_->route(); }
  std::string detour() const override { return packed_->detour(); }
  cuda::ContextPtr context() const override { return packed_->context(); }
  bool is_slow() const override { return packed_->is_slow(); }

 private:
  std::optional<uint64_t> stage(const Gather& source) override {
    const cuda::ContextPtr gpu = context();
    if (!buffer_ || buffer_->size() < source.bytes()) buffer_.emplace(gpu, source.bytes());
    for_each_piece(source, gpu, buffer_->address(), [&](const Unpacking& it) { kept_gpu(gpu)->unpack(it); });
    return buffer_->address();
  }

  void copy(const Gather& source, Window& window) override {
    for_each_piece(source, nullptr, window.address(), [&](const Unpacking& piece) {
      const auto copy_run = [&piece](uint64_t half, uint64_t place, uint64_t size) {
        const Unpacking it = piece;  // Otherwise each store might have changed it.
        for (uint64_t i = 0; i < size; ++i) it.copy(half + i, place + i);
      };
      source.for_each_run_in_parallel(workers_for(source.bytes()), copy_run);
    });
  }

  // A gather with gaps may reach over more packed bytes than can be brought at once.
  void for_each_piece(const Gather& source, const cuda::ContextPtr& gpu, uint64_t output,
                      const std::function<void(const Unpacking&)>& unpack) {
    Unpacking it{.address = source.address, .run = source.run, .count = source.bytes()};
    for (const auto& step : source.steps) {
      it.repeats[it.rank] = step.count;
      it.strides[it.rank++] = step.stride;
    }
    it.output = reinterpret_cast<uint8_t*>(output);
    const Span all = bytes_holding(source.span());
    const uint64_t most = packed_->is_whole(gpu) ? all.size() : kPieceBytes;
    for (uint64_t begin = all.begin; begin < all.end; begin += most) {
      const Span bytes{begin, std::min(begin + most, all.end)};
      it.begin = 2 * bytes.begin;
      it.end = 2 * bytes.end;
      it.input = reinterpret_cast<const uint8_t*>(packed_->piece(layout_of(bytes), gpu).address);
      unpack(it);
    }
  }

  std::shared_ptr<Memory> packed_;
  std::optional<cuda::DeviceBuffer> buffer_;
};

}  // namespace

Span bytes_holding(const Span& halves) {
  return {halves.begin / 2, halves.size() == 0 ? halves.begin / 2 : (halves.end + 1) / 2};
}

std::shared_ptr<Memory> open_unpacked(const Operand& operand, const Layout& used) {
  return std::make_shared<UnpackedMemory>(used, operand.open(layout_of(bytes_holding(used.span()))));
}

}  // namespace gpudiff
