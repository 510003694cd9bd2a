// Has NVIDIA's Sanitizer API patch single launches of kernels that cannot be rewritten. It works only in a
// process without cuda-gdb.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "inferior/blame/coverage.hpp"
#include "inferior/blame/sanitizer_api.hpp"
#include "inferior/blame/workspace.hpp"
#include "inferior/launches/events.hpp"

namespace gpudiff::blame {

// The API keeps its address, so one that was made is never destroyed.
class Sanitizer {
 public:
  // Subscribes, which must come before the program makes a context.
  Sanitizer(Workspace workspace, const std::string& library);

  // This thread's next launch logs to `log`.
  void begin(const launches::Launch& launch, uint64_t log);
  // Once that launch has finished.
  Coverage end(const launches::Launch& launch);

 private:
  static void on_event(void* self, int domain, uint32_t id, const void* data) noexcept;
  void patch(const sanitizer_api::LaunchData& launch);
  Coverage describe(const std::string& kernel);

  Workspace workspace_;
  sanitizer_api::Functions api_{};

  std::mutex mutex_;  // Other threads load modules too.
  std::map<CUmodule, std::string> cubins_;
  std::set<CUcontext> prepared_contexts_;
  std::string patches_;

  // Of the launch between begin() and end().
  std::thread::id thread_;
  uint64_t log_ = 0;
  CUmodule patched_ = nullptr;
  std::string failure_;
};

}  // namespace gpudiff::blame
