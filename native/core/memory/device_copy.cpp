#include "core/memory/device_copy.hpp"

#include <algorithm>

#include "core/base/progress.hpp"
#include "core/cuda/optional.hpp"

namespace gpudiff {
namespace {

class DeviceCopy : public Memory {
 public:
  DeviceCopy(Memory& source, const Layout& used, const cuda::ContextPtr& gpu)
      : Memory(used), buffer_(gpu, span().size()) {
    const cuda::Stream stream(gpu);
    for (uint64_t done = 0; done < buffer_.size(); done += kPieceBytes) {
      if (done > 0) ProgressScope::report(static_cast<double>(done) / static_cast<double>(buffer_.size()));
      const uint64_t size = std::min(kPieceBytes, buffer_.size() - done);
      const Layout bytes = dense_layout(span().begin + done, DType::uint8, {static_cast<int64_t>(size)});
      stream.gather({source.piece(bytes, gpu).address, size, {}}, buffer_.address() + done);
    }
    route_ = source.route();
    detour_ = source.detour();
  }

  std::string route() const override { return route_; }
  std::string detour() const override { return detour_; }
  cuda::ContextPtr context() const override { return buffer_.context(); }

 private:
  std::optional<uint64_t> mapped() const override { return buffer_.address(); }

  cuda::DeviceBuffer buffer_;
  std::string route_;
  std::string detour_;
};

uint64_t free_bytes(const cuda::ContextPtr& gpu) {
  static auto* const get_info = cuda::optional_function<decltype(cuMemGetInfo)>("cuMemGetInfo_v2");
  const cuda::Current current(gpu);
  size_t available = 0;
  size_t total = 0;
  return get_info && get_info(&available, &total) == CUDA_SUCCESS ? available : 0;
}

}  // namespace

std::shared_ptr<Memory> copy_to_device_if_room(const std::shared_ptr<Memory>& memory, const Layout& used,
                                               const cuda::ContextPtr& gpu) {
  const uint64_t size = memory->span().size();
  if (memory->context() || memory->is_whole(gpu) || size / 9 * 8 > pack(used).gather.bytes()) return memory;
  try {
    return size <= free_bytes(gpu) / 4 ? std::make_shared<DeviceCopy>(*memory, used, gpu) : memory;
  } catch (const cuda::Failure&) {
    return memory;
  }
}

}  // namespace gpudiff
