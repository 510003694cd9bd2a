#include "inferior/launches/inputs.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/json.hpp"
#include "inferior/launches/dispatch.hpp"
#include "inferior/launches/driver.hpp"

namespace gpudiff::launches {
namespace {

using Range = SavedInputs::Range;

// The driver may need some for the launch itself, such as the threads' stacks.
constexpr size_t kLeftFree = size_t{256} << 20;

// Small ones first, so that one large allocation does not take the room of all others.
std::vector<Range> ranges_of(const Launch& launch) {
  std::map<uint64_t, uint64_t> start_by_end;
  for (const Pointer& pointer : launch.pointers) {
    uint64_t& start = start_by_end.try_emplace(end_of_reach(launch, pointer), pointer.address).first->second;
    start = std::min(start, pointer.address);
  }
  std::vector<Range> ranges;
  for (const auto& [end, start] : start_by_end) ranges.push_back({start, end - start});
  std::ranges::sort(ranges, {}, &Range::size);
  return ranges;
}

// It asks first, since cuda-gdb warns of a call that fails.
CUdeviceptr allocate(uint64_t size) {
  size_t available = 0;
  size_t total = 0;
  if (GPUDIFF_TRY(cuMemGetInfo, &available, &total) == CUDA_SUCCESS && size + kLeftFree > available) return 0;
  CUdeviceptr address = 0;
  return GPUDIFF_TRY(cuMemAlloc, &address, size) == CUDA_SUCCESS ? address : 0;
}

}  // namespace

uint64_t end_of_reach(const Launch& launch, const Pointer& pointer) {
  uint64_t end = pointer.allocation.base + pointer.allocation.size;
  if (pointer.allocation.kind != GPUDIFF_VMM) return end;
  for (const Allocation& next : launch.allocations) {
    if (next.kind == GPUDIFF_VMM && next.base == end) end += next.size;
  }
  return end;
}

void SavedInputs::save(const Launch& launch) {
  std::vector<Range> wanted = ranges_of(launch);
  if (context_ == launch.context) {
    for (Range& range : wanted) {
      const auto old =
          std::ranges::find_if(ranges_, [&](const Range& it) { return it.copy && it.size == range.size; });
      if (old != ranges_.end()) range.copy = std::exchange(old->copy, 0);
    }
  }
  release();
  context_ = launch.context;
  ranges_ = std::move(wanted);
  for (Range& range : ranges_) {
    if (!range.copy) range.copy = allocate(range.size);
    if (range.copy &&
        GPUDIFF_TRY(cuMemcpyAsync, range.copy, range.address, range.size, launch.stream) != CUDA_SUCCESS)
      GPUDIFF_TRY(cuMemFree, std::exchange(range.copy, 0));
  }
}

void SavedInputs::release() {
  if (ranges_.empty()) return;
  const ContextScope current(context_);
  for (const Range& range : std::exchange(ranges_, {})) {
    if (range.copy) GPUDIFF_TRY(cuMemFree, range.copy);
  }
}

void SavedInputs::context_ending(CUcontext context) {
  if (context == context_) release();
}

const Range* SavedInputs::range_at(uint64_t address) const {
  const auto found =
      std::ranges::find_if(ranges_, [&](const Range& range) { return address - range.address < range.size; });
  return found != ranges_.end() && found->copy ? &*found : nullptr;
}

Json SavedInputs::to_json() const {
  Json rows = Json::array();
  for (const Range& range : ranges_) rows.push_back({range.address, range.size, range.copy});
  return rows;
}

}  // namespace gpudiff::launches
