// The parameters of the tracer's kernels.
#pragma once

#include "engine/trace/scan.hpp"

namespace gpudiff::trace {

constexpr unsigned kThreads = kSamples;
// Each piece of our GPU work has a ticket, and leaves its result in the slot of that number, modulo this.
constexpr uint64_t kSlots = 1 << 15;

// In the host's memory, which the host reads without a call. The ticket is written last.
struct Slot {
  Sums sums;
  uint64_t ticket;
};

// In the GPU's memory. Zero between uses.
struct Accumulator {
  Sums sums;
  uint32_t blocks;
};

struct Ring {
  Slot* slots;
  Accumulator* accumulators;
};

struct ScanPart {
  uint64_t address;
  uint64_t size;
  uint32_t first_block;
  Typing typing;
};

struct ScanBatch {
  static constexpr uint32_t kMost = 12;
  Ring ring;
  AddressRanges ranges;
  uint64_t first_ticket;
  uint32_t count;
  ScanPart parts[kMost];
};

// What a gate leaves in the hash of its slot.
enum GateOutcome : uint8_t { kWasOpen, kWaited, kTimedOut };

}  // namespace gpudiff::trace
