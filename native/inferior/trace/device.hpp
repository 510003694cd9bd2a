// The tracer's work on one GPU context. All of it is queued on a stream, and gives a ticket for its result.
//
// Where this build has no kernels for the GPU, the same is done on the CPU, at once.
#pragma once

#include <cuda.h>

#include <span>
#include <vector>

#include "inferior/trace/kernels.hpp"

namespace gpudiff::trace {

using Ticket = uint64_t;  // From 1.

struct Range {
  uint64_t address;
  uint64_t size;
  Typing typing = {};
};

// Its context must be current in every call but is_done() and result().
class Device {
 public:
  Device(uint8_t fill_byte, bool masks_fill);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  // The ticket of the first range; the others follow it. Without ranges, it only marks a place in the stream.
  Ticket scan(std::span<const Range> ranges, const AddressRanges& addresses, CUstream stream);
  Ticket fill(const Range& range, CUstream stream);
  void fill_now(const Range& range);
  // Makes the stream wait for that ticket, for a limited time. The result's hash is a GateOutcome.
  Ticket gate(Ticket awaited, CUstream stream);

  bool is_done(Ticket ticket) const;
  const Sums& result(Ticket ticket) const { return slots_[ticket % kSlots].sums; }
  Ticket next_ticket() const { return next_ticket_; }
  // Throws cuda::Failure after a fault.
  void check_health() const;

  void fill_shared_memory(uint8_t byte, CUstream stream);
  // Changes the timing of the next kernel on that stream.
  void disturb(CUstream stream);

  // These wait for the stream.
  std::vector<std::byte> read(const Range& range, CUstream stream) const;
  void write(uint64_t address, std::span<const std::byte> bytes, CUstream stream) const;

  bool has_kernels() const { return module_ != nullptr; }
  unsigned capability() const { return capability_; }
  unsigned multiprocessors() const { return multiprocessors_; }
  // A word of ours that nothing reads.
  uint64_t spare_word() const { return reinterpret_cast<uint64_t>(ring_.accumulators + kSlots); }

 private:
  void load_kernels();
  Ticket publish(const Sums& sums);
  CUfunction kernel(const char* name) const;

  uint8_t fill_byte_;
  bool masks_fill_;
  CUstream stream_ = nullptr;
  CUevent event_ = nullptr;
  CUmodule module_ = nullptr;
  CUfunction scan_ = nullptr;
  CUfunction fill_ = nullptr;
  CUfunction gate_ = nullptr;
  CUfunction fill_shared_ = nullptr;
  CUfunction disturb_ = nullptr;
  // Our own memory rather than the driver's, so that it stays readable whatever happens to the context.
  std::vector<Slot> storage_;
  Slot* slots_;
  Ring ring_{};
  Ticket next_ticket_ = 1;
  unsigned capability_ = 0;
  unsigned multiprocessors_ = 0;
  unsigned shared_bytes_ = 0;
};

}  // namespace gpudiff::trace
