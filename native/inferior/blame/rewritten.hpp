// Runs rewritten copies of kernels in place of the program's own. A copy is a module beside the original, so
// only the kernels that are suspected are ever compiled.
#pragma once

#include <map>
#include <memory>

#include "core/cuda/owners.hpp"
#include "inferior/blame/coverage.hpp"
#include "inferior/blame/images.hpp"

namespace gpudiff::blame {

// Its compute capability, as 90.
int capability_of_current_device();

class RewrittenKernels {
 public:
  RewrittenKernels(const Workspace& workspace, Images& images) : workspace_(workspace), images_(images) {}

  // Queues the copy and marks the launch as issued, unless the result has an obstacle. With `for_debugger`
  // the copy's own variables, which cuda-gdb shows and the code does not use, get the values of the
  // original's.
  const Coverage& issue(launches::Launch& launch, const rewriter::Watch& watch, bool for_debugger = false);

  // Why the launch's kernel has no copy, or empty if it has one.
  std::string obstacle(const launches::Launch& launch) { return copy_for(launch).coverage.obstacle; }

 private:
  struct Copy {
    Coverage coverage;
    rewriter::Description description;
    CUfunction original = nullptr;
    std::unique_ptr<cuda::Module> module;
    CUfunction function = nullptr;
    bool is_bound = false;
  };

  Copy& copy_for(const launches::Launch& launch);
  void compile(Copy& copy, const launches::Launch& launch, const std::vector<std::string>& options);
  static void bind(Copy& copy, const rewriter::Watch& watch, CUstream stream);

  const Workspace& workspace_;
  Images& images_;
  std::map<uint32_t, Copy> copies_;  // By Kernel::id.
  Coverage failure_;
};

}  // namespace gpudiff::blame
