// Copies of what a launch's pointers lead to, taken before it runs.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "inferior/launches/events.hpp"

namespace gpudiff::launches {

class SavedInputs {
 public:
  // From a pointer to the end of its allocation.
  struct Range {
    uint64_t address;
    uint64_t size;
    CUdeviceptr copy = 0;  // 0 if there was no room.
  };

  SavedInputs() = default;
  SavedInputs(const SavedInputs&) = delete;
  SavedInputs& operator=(const SavedInputs&) = delete;
  ~SavedInputs() { release(); }

  // Queues the copies on the launch's stream. Buffers of the last call are used again where their size fits.
  void save(const Launch& launch);
  void release();
  void context_ending(CUcontext context);

  // Null unless that byte was saved.
  const Range* range_at(uint64_t address) const;
  // A list of [address, size, copy].
  nlohmann::ordered_json to_json() const;

 private:
  CUcontext context_ = nullptr;
  std::vector<Range> ranges_;
};

// Where the memory that a pointer of this launch can reach ends. Mappings of virtual memory may adjoin.
uint64_t end_of_reach(const Launch& launch, const Pointer& pointer);

}  // namespace gpudiff::launches
