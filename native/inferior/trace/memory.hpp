// Follows the program's memory as it comes and goes. New memory is filled, so that what it held before cannot
// make two runs differ.
#pragma once

#include <set>

#include "inferior/trace/recorder.hpp"

namespace gpudiff::trace {

class MemoryFollower {
 public:
  MemoryFollower(Buffers& buffers, Recorder& recorder, uint8_t fill)
      : buffers_(buffers), recorder_(recorder), fill_(fill) {}

  void made_physical(CUmemGenericAllocationHandle memory) { unmapped_.insert(memory); }
  // Whether it was filled.
  bool allocated(const launches::Allocation& allocation, Device& device, CUstream stream);
  void freeing(const launches::Allocation& allocation, Device* device, CUstream stream);
  // PyTorch's allocator has handed out this block. Null if the memory is not followed.
  CUcontext context_of_block(uint64_t base);
  void block_allocated(const Range& block, Device& device, CUstream stream);
  void block_freed(uint64_t base);
  // Whether the transfer is one of ours, by which a graph tells that a block of its own is handed out anew.
  bool take_marker(const launches::Transfer& transfer, Device& device);

  // A variable becomes a buffer at the first launch of its module, after any copy that set it.
  void note_unplaced(uint64_t address, const Event& transfer);
  void add_variables(const KernelFacts& facts, CUcontext context);

  void count_launch(uint64_t number) { launches_ = number; }

 private:
  bool is_first_mapping(const launches::Allocation& allocation);
  Buffer& add_filled(const Range& range, Buffer::Kind kind, CUcontext context, Device& device,
                     CUstream stream);

  Buffers& buffers_;
  Recorder& recorder_;
  uint8_t fill_;
  uint64_t launches_ = 0;
  std::set<CUmemGenericAllocationHandle> unmapped_;
  std::vector<Range> captured_blocks_;
  std::map<uint64_t, Event> unplaced_;
};

}  // namespace gpudiff::trace
