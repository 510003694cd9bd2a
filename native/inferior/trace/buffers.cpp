#include "inferior/trace/buffers.hpp"

#include <algorithm>

namespace gpudiff::trace {

const BufferPtr& Buffers::add(uint64_t base, uint64_t size, Buffer::Kind kind, CUcontext context) {
  for (const BufferPtr& old : overlapping(base, size)) buffers_.erase(old->base);
  return buffers_[base] = std::make_shared<Buffer>(Buffer{++made_, base, size, kind, context});
}

Buffers::Segment& Buffers::add_segment(uint64_t base, uint64_t size, CUcontext context) {
  cover(base, size);
  return segments_[base] = {size, context};
}

void Buffers::share(uint64_t address) {
  are_mappings_shared_ = are_mappings_shared_ || address == 0;
  if (Segment* segment = segment_at(address)) segment->is_shared = true;
}

bool Buffers::is_shared(uint64_t address) {
  const Segment* segment = segment_at(address);
  return segment && (segment->is_shared || (segment->reservation && are_mappings_shared_));
}

BufferPtr Buffers::mapping_after(const Buffer& mapping) const {
  const auto own = segments_.find(mapping.base);
  const auto next = segments_.find(mapping.base + mapping.size);
  if (own == segments_.end() || next == segments_.end() ||
      own->second.reservation != next->second.reservation)
    return nullptr;
  const BufferPtr buffer = at(next->first);
  return buffer && buffer->kind == Buffer::Kind::mapping ? buffer : nullptr;
}

void Buffers::remove(uint64_t base, uint64_t size) {
  for (const BufferPtr& old : overlapping(base, size)) buffers_.erase(old->base);
  segments_.erase(base);
}

void Buffers::remove(CUcontext context) {
  std::erase_if(buffers_, [&](const auto& entry) { return entry.second->context == context; });
  std::erase_if(segments_, [&](const auto& entry) { return entry.second.context == context; });
}

BufferPtr Buffers::at(uint64_t address) const {
  const auto after = buffers_.upper_bound(address);
  if (after == buffers_.begin()) return nullptr;
  const BufferPtr& buffer = std::prev(after)->second;
  return address - buffer->base < buffer->size ? buffer : nullptr;
}

Buffers::Segment* Buffers::segment_at(uint64_t address) {
  const auto after = segments_.upper_bound(address);
  if (after == segments_.begin()) return nullptr;
  auto& [base, segment] = *std::prev(after);
  return address - base < segment.size ? &segment : nullptr;
}

std::vector<BufferPtr> Buffers::overlapping(uint64_t base, uint64_t size) const {
  std::vector<BufferPtr> found;
  if (BufferPtr first = at(base)) found.push_back(std::move(first));
  for (auto next = buffers_.upper_bound(base); next != buffers_.end() && next->first - base < size; ++next) {
    found.push_back(next->second);
  }
  return found;
}

// Joins the two nearest intervals whenever there are too many. None ever shrinks.
void Buffers::cover(uint64_t base, uint64_t size) {
  if (is_in(base, ranges_) && is_in(base + size - 1, ranges_)) return;
  intervals_[base] = std::max(intervals_[base], base + size);
  if (intervals_.size() > AddressRanges::kMost) {
    const auto gap_after = [](auto interval) {
      return static_cast<int64_t>(std::next(interval)->first - interval->second);
    };
    auto nearest = intervals_.begin();
    for (auto interval = nearest; std::next(interval) != intervals_.end(); ++interval) {
      if (gap_after(interval) < gap_after(nearest)) nearest = interval;
    }
    nearest->second = std::max(nearest->second, std::next(nearest)->second);
    intervals_.erase(std::next(nearest));
  }
  ranges_ = {};
  for (size_t index = 0; const auto& [start, end] : intervals_) {
    ranges_.start[index] = start;
    ranges_.size[index++] = end - start;
    if (!is_high_address(start)) ranges_.low_end = end;
  }
}

}  // namespace gpudiff::trace
