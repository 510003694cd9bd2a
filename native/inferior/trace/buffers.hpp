// The program's buffers by address: its allocations, PyTorch's blocks within those, and its variables.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/trace/step.hpp"
#include "inferior/trace/device.hpp"

namespace gpudiff::trace {

struct Buffer {
  enum class Kind : uint8_t { device, managed, mapping, pinned };

  uint64_t id;
  uint64_t base;
  uint64_t size;
  Kind kind;
  CUcontext context;

  // As of the last step that was queued.
  bool is_known = false;  // `state` will be right when that step has finished.
  Typing typing = {};
  uint64_t stream = 0;
  Ticket ticket = 0;
  Ticket last_gate = 0;
  bool was_only_read = false;
  bool is_of_graph = false;
  bool is_used_outside_graph = false;
  std::optional<uint64_t> freed_after = std::nullopt;  // The last launch before PyTorch freed this block.

  // As of the last step that finished.
  State state = {};
  Event origin = {EventKind::unseen};
  bool is_contested = false;   // Two streams use it at once, and neither can wait for the other.
  bool is_state_owed = false;  // `origin` wrote it before it was known as a buffer.

  Range range() const { return {base, size, typing}; }
};
using BufferPtr = std::shared_ptr<Buffer>;

class Buffers {
 public:
  // An allocation stays known as such when blocks take its place.
  struct Segment {
    uint64_t size;
    CUcontext context;
    bool is_of_graph = false;
    bool is_shared = false;
    // Of a mapping: the start of the addresses that were reserved together with its own.
    std::optional<uint64_t> reservation = std::nullopt;
  };

  // Takes the place of those that it overlaps.
  const BufferPtr& add(uint64_t base, uint64_t size, Buffer::Kind kind, CUcontext context);
  Segment& add_segment(uint64_t base, uint64_t size, CUcontext context);
  void remove(uint64_t base, uint64_t size);
  void remove(CUcontext context);
  // Another process or a device may write the allocation at that address. With 0: any mapping.
  void share(uint64_t address);
  bool is_shared(uint64_t address);

  // Null if there is none.
  BufferPtr at(uint64_t address) const;
  Segment* segment_at(uint64_t address);
  BufferPtr mapping_after(const Buffer& mapping) const;
  std::vector<BufferPtr> overlapping(uint64_t base, uint64_t size) const;
  std::vector<BufferPtr> all() const { return overlapping(0, UINT64_MAX); }
  size_t size() const { return buffers_.size(); }
  const AddressRanges& address_ranges() const { return ranges_; }

 private:
  void cover(uint64_t base, uint64_t size);

  std::map<uint64_t, BufferPtr> buffers_;
  std::map<uint64_t, Segment> segments_;
  std::map<uint64_t, uint64_t> intervals_;  // From start to end.
  AddressRanges ranges_;
  uint64_t made_ = 0;
  bool are_mappings_shared_ = false;
};

}  // namespace gpudiff::trace
