// Turns the handles that are launched into kernels. Thread-safe.
#pragma once

#include "inferior/launches/events.hpp"

namespace gpudiff::launches {

struct KnownKernel : Kernel {
  std::string description;  // JSON, for the debugger.
  uint64_t* calls;          // Shared by the kernels of one name.
};

// Only a failing call tells how many parameters a kernel has, if its symbol does not, and cuda-gdb warns of
// that call. So there the parameters may stay unknown until an observer needs them. Null for a bad handle.
const KnownKernel* kernel_with(CUfunction handle, bool is_observed);

void note_library_kernel(CUkernel kernel, CUlibrary library);

// Handles are reused once their module, library or context has gone.
void forget_handles(void* owner);

// Those whose name has been launched. The caller holds an EventScope, which guards the counts of calls.
std::vector<const KnownKernel*> launched_kernels();

}  // namespace gpudiff::launches
