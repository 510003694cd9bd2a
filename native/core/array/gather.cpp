#include "core/array/gather.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/base/parallel.hpp"

namespace gpudiff {

uint64_t Gather::bytes() const {
  uint64_t total = run;
  for (const Step& step : steps) total *= step.count;
  return total;
}

Span Gather::span() const {
  Span span{address, address + run};
  for (const Step& step : steps) span.end += (step.count - 1) * step.stride;
  return span;
}

void Gather::for_each_run(uint64_t begin, uint64_t end, const Visit& visit) const {
  while (begin < end) {
    uint64_t source = address + begin % run;
    uint64_t rest = begin / run;
    for (const Step& step : steps) {
      source += rest % step.count * step.stride;
      rest /= step.count;
    }
    const uint64_t size = std::min(run - begin % run, end - begin);
    visit(source, begin, size);
    begin += size;
  }
}

void Gather::for_each_run_in_parallel(size_t workers, const Visit& visit) const {
  run_parallel(workers, [&](size_t worker) {
    for_each_run(share_start(bytes(), worker, workers), share_start(bytes(), worker + 1, workers), visit);
  });
}

Packing pack(const Layout& layout) {
  constexpr uint64_t kSmallGap = 256;
  std::vector<size_t> axes(layout.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, {}, [&](size_t axis) { return std::abs(layout.strides[axis]); });

  Gather gather{layout.span().begin, static_cast<uint64_t>(size_of(layout.dtype)), {}};
  Layout packed = layout;
  packed.address = 0;
  for (size_t axis : axes) {
    const uint64_t count = layout.shape[axis];
    if (count <= 1) continue;
    const uint64_t stride = std::abs(layout.strides[axis]);
    uint64_t packed_stride = stride;
    if (gather.steps.empty() && stride <= gather.run + std::max(kSmallGap, gather.run / 8)) {
      gather.run += (count - 1) * stride;
    } else {
      packed_stride = gather.bytes();
      gather.steps.push_back({count, stride});
    }
    const bool backwards = layout.strides[axis] < 0;
    packed.strides[axis] = static_cast<int64_t>(packed_stride) * (backwards ? -1 : 1);
    if (backwards) packed.address += (count - 1) * packed_stride;
  }
  return {gather, packed};
}

void gather_here(const Gather& gather, std::byte* output, size_t workers) {
  gather.for_each_run_in_parallel(workers, [&](uint64_t source, uint64_t offset, uint64_t size) {
    memcpy(output + offset, reinterpret_cast<const void*>(source), size);
  });
}

}  // namespace gpudiff
