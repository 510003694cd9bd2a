// cudaDeviceReset destroys all that is in a primary context, and the context's handle is then used again.
#pragma once

#include "core/cuda/driver.hpp"

namespace gpudiff::cuda {

// Unlike the handle, this changes with each reset. It is 0 with a driver from before CUDA 12.
unsigned long long context_id(CUcontext context);

// While one lives, the owners that this thread destroys make no call in their context. After a reset their
// handles and addresses may belong to the program.
class ReleasesSkipped {
 public:
  ReleasesSkipped();
  ReleasesSkipped(const ReleasesSkipped&) = delete;
  ReleasesSkipped& operator=(const ReleasesSkipped&) = delete;
  ~ReleasesSkipped();

  static bool is_active();
};

}  // namespace gpudiff::cuda
