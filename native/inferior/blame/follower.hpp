// What both of blame's observers do: find the element in the new run, and keep what rewriting needs.
#pragma once

#include <map>
#include <memory>

#include "inferior/blame/device_log.hpp"
#include "inferior/blame/rewritten.hpp"
#include "inferior/blame/settings.hpp"
#include "inferior/launches/observer.hpp"

namespace gpudiff::blame {

class Follower : public launches::Observer {
 public:
  explicit Follower(Settings settings);

  void after(const launches::ModuleLoad& load) override;
  void unloading(void* module_or_library) override { images_.remove(module_or_library); }
  void allocated(const launches::Allocation& allocation, CUstream stream) override;
  void freeing(const launches::Allocation& allocation, CUstream stream) override;
  void context_ending(CUcontext context) override;

 protected:
  struct Instruments {
    DeviceLog log;
    RewrittenKernels kernels;
  };
  // The context is current.
  Instruments& instruments(CUcontext context);

  // The element's allocation exists, and this observer is not done.
  bool is_following() const { return allocation_ && !is_done_; }
  bool is_done() const { return is_done_; }
  const launches::Allocation& allocation() const { return allocation_.value(); }
  uint64_t address() const { return allocation().base + settings_.suspect.offset; }

  // Gives the plugin's reply. Without a debugger the plugin is the parent, and sees this process stop itself.
  nlohmann::ordered_json tell(const nlohmann::ordered_json& message) const;
  // Frees all that it holds, and ignores the rest of the run.
  void release();
  [[noreturn]] void throw_different_run(const std::string& difference) const;

  Settings settings_;

 private:
  std::optional<launches::Allocation> allocation_;
  bool is_done_ = false;
  Images images_;
  std::map<CUcontext, std::unique_ptr<Instruments>> instruments_;
};

}  // namespace gpudiff::blame
