// The log and the map of neighbours, in the memory of one context.
#pragma once

#include <vector>

#include "core/cuda/owners.hpp"
#include "inferior/blame/suspect.hpp"
#include "rewriter/log.hpp"

namespace gpudiff::blame {

// Both wait for all that is queued on `stream`.
void copy_to_host(void* destination, uint64_t source, size_t size, CUstream stream);
void copy_to_device(uint64_t destination, const void* source, size_t size, CUstream stream);

class DeviceLog {
 public:
  // `address` is where the suspect lies in this run.
  DeviceLog(CUcontext context, const Suspect& suspect, uint64_t address);

  void clear(CUstream stream, const rewriter::Trigger& trigger = {});
  rewriter::Watch watch() const;
  rewriter::Log read(CUstream stream);
  std::vector<rewriter::WriterId> read_map(CUstream stream) const;

 private:
  size_t slots_;
  cuda::DeviceBuffer buffer_;
  rewriter::Log empty_;
  bool is_map_used_ = true;
};

}  // namespace gpudiff::blame
