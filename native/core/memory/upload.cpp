#include "core/memory/upload.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/base/parallel.hpp"
#include "core/cuda/pointer.hpp"

namespace gpudiff {
namespace {

// Smaller copies leave the bus idle between them. More threads only take longer to start.
constexpr uint64_t kChunkBytes = 2 << 20;
constexpr size_t kMostWorkers = 8;

bool is_pinned(const Span& source) {
  const std::optional<cuda::Pointer> pointer = cuda::inspect(source.begin);
  return pointer && pointer->kind == "pinned" && pointer->allocation.holds(source);
}

std::shared_ptr<Window> pinned_window(uint64_t size, const cuda::ContextPtr& gpu) {
  std::shared_ptr<Window> window = borrow_window(size);
  window->pin(gpu);
  return window;
}

}  // namespace

void upload_own(const Span& source, const cuda::DeviceBuffer& destination) {
  const cuda::ContextPtr& gpu = destination.context();
  if (is_pinned(source)) {
    cuda::Stream(gpu).gather({source.begin, source.size(), {}}, destination.address());
    return;
  }
  // Each worker has two chunks of the window, and uses them in turn.
  const size_t workers = std::min(workers_for(source.size()), kMostWorkers);
  const std::shared_ptr<Window> window = pinned_window(workers * 2 * kChunkBytes, gpu);
  std::atomic<uint64_t> taken = 0;
  run_parallel(workers, [&](size_t worker) {
    const cuda::Current current(gpu);
    const cuda::Stream stream(gpu);
    for (size_t turn = 0;; ++turn) {
      const uint64_t offset = taken.fetch_add(kChunkBytes);
      if (offset >= source.size()) break;
      const uint64_t size = std::min(kChunkBytes, source.size() - offset);
      const uint64_t place = (2 * worker + turn % 2) * kChunkBytes;
      memcpy(window->data() + place, reinterpret_cast<const void*>(source.begin + offset), size);
      GPUDIFF_CU(cuStreamSynchronize, stream.handle());
      GPUDIFF_CU(cuMemcpyAsync, destination.address() + offset, window->address() + place, size,
                 stream.handle());
    }
    GPUDIFF_CU(cuStreamSynchronize, stream.handle());
  });
}

void upload_in_halves(uint64_t size, const FillWindow& fill, const cuda::DeviceBuffer& destination) {
  const cuda::ContextPtr& gpu = destination.context();
  constexpr uint64_t kPageBytes = 4096;
  const uint64_t half = size / 2 / kPageBytes * kPageBytes;
  const std::shared_ptr<Window> first = pinned_window(half, gpu);
  const std::shared_ptr<Window> second = pinned_window(size - half, gpu);
  const cuda::Stream stream(gpu);
  fill(0, half, *first);
  const cuda::Current current(gpu);
  GPUDIFF_CU(cuMemcpyAsync, destination.address(), first->address(), half, stream.handle());
  fill(half, size - half, *second);
  stream.gather({second->address(), size - half, {}}, destination.address() + half);
}

}  // namespace gpudiff
